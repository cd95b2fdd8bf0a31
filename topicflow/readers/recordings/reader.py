"""Read a sound or video file as a transcript: from the captions beside it or inside it, or else from its speech."""

import glob
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path, PurePath

from topicflow.readers.captions import Cue, cue_turns, read_captions
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.rejects import BadRow
from topicflow.readers.transcripts import Turn, transcript_record
from topicflow.support.notices import notify

RECORDING_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg",
    ".mp3", ".m4a", ".wav", ".flac", ".ogg", ".opus", ".aac", ".wma",
)  # fmt: skip

# What follows a recording's name in that of its captions: perhaps a language, as in talk.en-GB.vtt, or Zoom's words.
_CAPTION_ENDING = re.compile(r"(\.([a-z]{2,3}(-\w+)?|transcript|cc))?\.(vtt|srt)", re.IGNORECASE)


def read_recording(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a recording as one transcript record."""
    if not can_decode():
        raise BadRow(path, WHOLE_FILE, "reading it needs PyAV. Install that with pip install 'topicflow[media]'.")
    from topicflow.readers.recordings.decoding import MediaError, open_recording

    try:
        with open_recording(path) as recording:
            recording.check_whole()
        with open_recording(path) as recording:
            beside = caption_files(path)
            inside = [] if beside else recording.captions()
        if beside:
            notify(f"The words of {path.name} are read from {beside[0].name}.")
            yield from read_captions(beside[0], settings)
            return
        turns = cue_turns([Cue(caption.start, caption.end, caption.text.splitlines()) for caption in inside])
        yield transcript_record(turns or _transcribed_turns(path, settings))
    except MediaError as error:
        raise BadRow(path, WHOLE_FILE, str(error)) from None


def _transcribed_turns(path: Path, settings: InputSettings) -> list[Turn]:
    """Transcribe a recording that has no captions."""
    from topicflow.readers.recordings.decoding import MediaError, open_recording
    from topicflow.readers.recordings.speech import transcribe

    with open_recording(path) as recording:
        phrases = list(transcribe(recording.sounds(), settings.speech_model, settings.speech_language, settings.device))
    if not phrases:
        raise MediaError("no speech was heard in it. If it has some, put its captions beside it, as .vtt or .srt.")
    notify(f"Recordings with no captions are transcribed by {settings.speech_model}, so some words will be wrong.")
    return [Turn(phrase.text, None, phrase.start, phrase.end) for phrase in phrases]


def is_caption_of(recording: PurePath, path: PurePath) -> bool:
    """Tell whether a file's name and folder make it the captions of a recording."""
    is_namesake = path.name.startswith(recording.stem) and path.parent == recording.parent
    return is_namesake and _CAPTION_ENDING.fullmatch(path.name.removeprefix(recording.stem)) is not None


def caption_files(recording: Path) -> list[Path]:
    """List the caption files beside a recording, with the one to read first: that with no language in its name."""
    namesakes = recording.parent.glob(f"{glob.escape(recording.stem)}.*")
    captions = [path for path in namesakes if is_caption_of(recording, path)]
    return sorted(captions, key=lambda path: (path.stem != recording.stem, path.name))


def can_decode() -> bool:
    """Tell whether the extra that reads recordings is installed."""
    return find_spec("av") is not None
