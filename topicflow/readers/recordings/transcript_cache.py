"""The user-level cache of transcripts: a file for each window of sound."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from topicflow.support.files import cache_folder, write_json


@dataclass(frozen=True)
class WindowTranscript:
    """The phrases of one window, as their start and end in it and their text, and the language spoken."""

    phrases: list[tuple[float, float, str]]
    language: str | None

    @property
    def text(self) -> str:
        """All the window's words."""
        return " ".join(text for _, _, text in self.phrases)


def cached_file(key: str) -> Path:
    """Return the cache file of the window with this fingerprint."""
    return cache_folder("transcripts") / f"{key}.json"


def cached_files() -> list[Path]:
    """List the file of every window that is cached."""
    return list(cache_folder("transcripts").glob("*.json"))


def read(path: Path) -> WindowTranscript | None:
    """Read one window. Return None if its file is missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        phrases = [(float(start), float(end), str(text)) for start, end, text in stored["phrases"]]
        return WindowTranscript(phrases, stored["language"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write(path: Path, transcript: WindowTranscript) -> None:
    """Store one window."""
    write_json(path, asdict(transcript))
