"""Reading a recording's sound, picture and captions with PyAV, a little at a time."""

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
from topicflow.notices import logger, notify

# Whisper reads sound at this rate.
SAMPLE_RATE = 16_000

# FFmpeg goes by a file's content, and would follow a playlist to other files or servers. These name none.
_CONTAINERS = "mov,matroska,avi,asf,mpeg,mpegts,flv,mp3,wav,flac,ogg,aac,aiff"

# A wait is announced this often, in seconds.
_PROGRESS_SECONDS = 20

# Containers misstate their length by a little. A larger share that is missing means that the file was cut short.
_MISSING_SHARE = 0.05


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
        end = 0.0
        for start, frame in self._frames(_default_of(self._container.streams.audio), "transcribed"):
            # Recordings that were joined may change their format half-way.
            if source_format != (frame.format.name, frame.layout.name, frame.sample_rate):
                source_format = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            for resampled in resampler.resample(frame):
                sound = Sound(start, resampled.to_ndarray()[0])
                end = sound.end
                yield sound
        if self._duration - end > max(1, _MISSING_SHARE * self._duration):
            notify(f"{self.path}: its sound ends at {end:.0f} of {self._duration:.0f} seconds. It may be cut short.")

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
        """Yield each packet with what it decodes to. Damaged ones are passed over, and counted in a notice."""
        if stream.codec_context is None:
            raise MediaError(f"its {stream.type} is in an unknown codec. Convert it to MP4.")
        n_damaged = 0
        try:
            for packet in self._container.demux(stream):
                try:
                    decoded = packet.decode()
                except av.FFmpegError:
                    n_damaged += 1
                else:
                    yield packet, decoded
        except av.FFmpegError as error:
            notify(f"{self.path}: its {stream.type} breaks off ({error.strerror}). The part before that is used.")
        if n_damaged:
            notify(f"{self.path}: {n_damaged} damaged piece(s) of its {stream.type} are left out.")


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
