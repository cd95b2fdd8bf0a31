"""Read a recording's sound, picture and captions with PyAV, a little at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.stream import Disposition

from topicflow.errors import TopicflowError
from topicflow.support.notices import logger, notify

# Whisper reads sound at this rate.
SAMPLE_RATE = 16_000

# FFmpeg goes by a file's content, and would follow a playlist to other files or servers. These name none.
_CONTAINERS = "mov,matroska,avi,asf,mpeg,mpegts,flv,mp3,wav,flac,ogg,aac,aiff"

# A wait is announced this often, in seconds.
_PROGRESS_SECONDS = 20

# Containers misstate their length by a little, and a tag or a splice can spoil a packet. A recording may lack this
# many seconds, or this share of its length if that is more.
_MISSING_SECONDS = 1
_MISSING_SHARE = 0.005

# These may state no length. FFmpeg then estimates one from the size and the first packets' bit rate.
_FORMATS_OF_ESTIMATED_LENGTH = ("mp3", "aac")

# A program that writes WAV to a pipe cannot know its size, and states about 2 or 4 GB.
_UNKNOWN_RIFF_BYTES = 0x7FFF0000

_DAMAGE_REMEDY = "Copy or download it again, or convert it to a new file, which keeps the part that plays."


class MediaError(TopicflowError):
    """A recording cannot be used. The message gives the cause and the remedy, but not the file."""


@dataclass(frozen=True)
class Sound:
    """A stretch of mono samples from -1 to 1, and the second at which it starts."""

    start: float
    samples: np.ndarray

    @property
    def end(self) -> float:
        """The second at which it ends."""
        return self.start + len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True)
class Caption:
    """The text of a caption inside a recording, and when it is on screen."""

    start: float
    end: float
    text: str


class Recording:
    """An open sound or video file. Times count from its start. Each stream can be read once."""

    def __init__(self, path: Path, container: Any) -> None:
        self.path = path
        self._container = container
        self._origin = (container.start_time or 0) / av.time_base
        self._duration = (container.duration or 0) / av.time_base

    @property
    def has_picture(self) -> bool:
        """Whether it has a picture that can be decoded. A sound file's cover is none."""
        return self._picture_stream() is not None

    def check_whole(self) -> None:
        """Raise `MediaError` if it ends before its stated length. This reads every stream, and decodes none."""
        end = 0.0
        try:
            for packet in self._container.demux():
                if packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._origin)
        except av.FFmpegError as error:
            raise MediaError(f"it breaks off after {end:.0f} seconds ({error.strerror}). {_DAMAGE_REMEDY}") from None
        stated = self._stated_seconds()
        if self._is_too_much(stated - end):
            raise MediaError(f"it breaks off after {end:.0f} of {stated:.0f} seconds. {_DAMAGE_REMEDY}")

    def captions(self) -> list[Caption]:
        """Return the captions of the default track of text, or else the first. One of images has none."""
        tracks = [stream for stream in self._container.streams.subtitles if not stream.disposition & Disposition.forced]
        tracks = [stream for stream in tracks if stream.codec_context and stream.codec_context.codec.text_sub]
        if not tracks:
            return []
        track = _default_of(tracks)
        captions = []
        for packet, subtitles in self._packets(track):
            if packet.pts is not None:
                start = float(packet.pts * track.time_base) - self._origin
                end = start + float((packet.duration or 0) * track.time_base)
                for subtitle in subtitles:
                    text = subtitle.dialogue.decode("utf-8", "replace")
                    captions.append(Caption(round(start, 3), round(end, 3), text))
        return captions

    def sounds(self) -> Iterator[Sound]:
        """Yield the sound in short stretches, in order."""
        if not self._container.streams.audio:
            raise MediaError("it has no sound and no captions. Put its captions beside it, as a .vtt or .srt file.")
        source_format = None
        for start, frame in self._frames(_default_of(self._container.streams.audio), "transcribed"):
            # Recordings that were joined may change their format half-way.
            if source_format != (frame.format.name, frame.layout.name, frame.sample_rate):
                source_format = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            for resampled in resampler.resample(frame):
                yield Sound(start, resampled.to_ndarray()[0])

    def pictures(self, interval: float) -> Iterator[tuple[float, Any]]:
        """Yield a frame, with its time, about every `interval` seconds."""
        stream = self._picture_stream()
        if stream is None:
            return
        due = -np.inf
        for seconds, frame in self._frames(stream, "watched"):
            if seconds >= due:
                due = (seconds // interval + 1) * interval
                yield seconds, frame

    def picture_at(self, seconds: float) -> Any:
        """Return the first frame at or after a time, as a Pillow image, or None if there is none."""
        stream = self._picture_stream()
        if stream is None:
            return None
        self._container.seek(int((seconds + self._origin) * av.time_base))
        for shown, frame in self._frames(stream, "watched"):
            if shown >= seconds:
                return frame.to_image()
        return None

    def _is_too_much(self, missing_seconds: float) -> bool:
        return missing_seconds > max(_MISSING_SECONDS, _MISSING_SHARE * self._duration)

    def _stated_seconds(self) -> float:
        """Return the length that the file claims to have, or 0 if it claims none."""
        n_bytes = self._container.size
        if self._container.format.name in _FORMATS_OF_ESTIMATED_LENGTH:
            bit_rate = self._container.streams.audio[0].bit_rate
            is_estimate = not bit_rate or not self._is_too_much(self._duration - 8 * n_bytes / bit_rate)
            return 0 if is_estimate else self._duration
        # FFmpeg shortens the length of a WAV or AVI file to the bytes that are there.
        with self.path.open("rb") as file:
            stated_bytes = int.from_bytes(file.read(4), "little") if file.read(4) == b"RIFF" else 0
        if n_bytes < stated_bytes < _UNKNOWN_RIFF_BYTES:
            return self._duration * stated_bytes / n_bytes
        return self._duration

    def _picture_stream(self) -> Any:
        videos = self._container.streams.video
        moving = [stream for stream in videos if not stream.disposition & Disposition.attached_pic]
        decodable = [stream for stream in moving if stream.codec_context]
        if moving and not decodable:
            notify(f"{self.path}: its picture is in an unknown codec, and is not used.")
        return _default_of(decodable) if decodable else None

    def _frames(self, stream: Any, verb: str) -> Iterator[tuple[float, Any]]:
        """Yield a stream's frames with their times, and say now and then how far they have been `verb`."""
        seconds = 0.0
        last_report = time.monotonic()
        for _, frames in self._packets(stream):
            for frame in frames:
                if frame.time is not None:
                    seconds = max(seconds, frame.time - self._origin)
                yield seconds, frame
            if time.monotonic() - last_report > _PROGRESS_SECONDS:
                last_report = time.monotonic()
                # This is no part of a result, so it is not a notice.
                logger.warning("%r: %s %.1f of %.1f minutes.", self.path.name, verb, seconds / 60, self._duration / 60)

    def _packets(self, stream: Any) -> Iterator[tuple[Any, Any]]:
        """Yield each packet with what it decodes to. Raise `MediaError` if words are lost to damaged ones."""
        if stream.codec_context is None:
            raise MediaError(f"its {stream.type} is in an unknown codec. Convert it to MP4.")
        damaged_seconds = 0.0
        try:
            for packet in self._container.demux(stream):
                try:
                    decoded = packet.decode()
                except av.FFmpegError:
                    damaged_seconds += float((packet.duration or 0) * stream.time_base)
                else:
                    yield packet, decoded
        except av.FFmpegError as error:
            raise MediaError(f"its {stream.type} breaks off ({error.strerror}). {_DAMAGE_REMEDY}") from None
        # The picture holds no words, and the next good frame shows what a damaged one would have.
        if stream.type != "video" and self._is_too_much(damaged_seconds):
            raise MediaError(f"{damaged_seconds:.0f} seconds of its {stream.type} are damaged. {_DAMAGE_REMEDY}")


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """Open a recording for the block. Raise `MediaError` if it is none, or is broken from its start."""
    try:
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        container = av.open(f"file:{path}", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise MediaError(f"not a readable recording ({error.strerror}). Check that it is whole, and plays.") from None
    with container:
        yield Recording(path, container)


def _default_of(streams: Any) -> Any:
    return next((stream for stream in streams if stream.disposition & Disposition.default), streams[0])
