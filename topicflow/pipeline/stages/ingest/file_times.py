"""Telling whether a file has changed since a project read it, and how new its content is."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from topicflow.hashing import file_checksum, fingerprint
from topicflow.pipeline.stages.ingest.file_log import FileEntry, log_path
from topicflow.readers.compression import format_suffix
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import InputFile
from topicflow.readers.recordings import RECORDING_SUFFIXES, caption_files

# A database's rows can change while its bytes do not, through its write-ahead log or a view.
_DATABASE_SUFFIXES = {".sqlite", ".sqlite3", ".db"}


def look_at(file: InputFile, settings: InputSettings) -> FileEntry:
    """Return what can be known of a file without reading its rows: its state, checksum and modification time."""
    entry = FileEntry(log_path(file.path))
    suffix = f".{settings.format}" if settings.format else format_suffix(file.path)
    try:
        parts = _parts_of(file.path, suffix)
        entry = replace(entry, modified=max(part.stat().st_mtime_ns for part in parts))
        if not file.path.is_file():
            return entry
        checksum = "".join(map(file_checksum, parts))
    except OSError:
        return entry  # Reading it will report the cause.
    if suffix in _DATABASE_SUFFIXES:
        return replace(entry, checksum=checksum)
    return replace(entry, checksum=checksum, state=_state(checksum, file.name, settings))


class FileTimes:
    """Dates a file's content by when its bytes first appeared, so that touching or copying it makes nothing newer.

    Args:
        log: The files that a project has read.
    """

    def __init__(self, log: Sequence[FileEntry]) -> None:
        self._latest = {entry.path: entry for entry in log}
        self._originals = {entry.checksum: entry for entry in reversed(log) if entry.checksum}
        self._logged_times = {entry.modified for entry in log}

    def after_all(self) -> int:
        """Return the time of input that is no file: newer than any file that the project has read, but only just."""
        return max(self._logged_times, default=0) + 1

    def dated(self, entries: Iterable[FileEntry]) -> list[FileEntry]:
        """Return the entries that `look_at` gave, in the same order, each with the time of its content."""
        numbered = sorted(enumerate(entries), key=lambda pair: (not self._is_unchanged(pair[1]), pair[1].modified))
        dated = {}
        for position, entry in numbered:
            dated[position] = replace(entry, modified=self._time_of(entry))
            if entry.checksum:
                self._originals.setdefault(entry.checksum, dated[position])
        return [dated[position] for position in range(len(dated))]

    def _is_unchanged(self, entry: FileEntry) -> bool:
        latest = self._latest.get(entry.path)
        return latest is not None and entry.checksum is not None and entry.checksum == latest.checksum

    def _time_of(self, entry: FileEntry) -> int:
        latest = self._latest.get(entry.path)
        if latest and self._is_unchanged(entry):
            return latest.modified
        original = self._originals.get(entry.checksum or "")
        if original and original.path != entry.path:
            return original.modified
        # Whatever the clocks say, a file is newer than what it has overwritten, and wins a tie with an earlier arrival.
        time = max(entry.modified, latest.modified + 1) if latest else entry.modified
        while time in self._logged_times:
            time += 1
        return time


def _state(checksum: str, name: str, settings: InputSettings) -> str:
    """Hash all that a file's rows depend on. Defaults are left out, so that a new setting changes no state."""
    return fingerprint(checksum, name, settings.model_dump(exclude_defaults=True))


def _parts_of(path: Path, suffix: str) -> list[Path]:
    """Return a file and all else that its rows come from."""
    if path.is_dir():
        return [path, *path.rglob("*")]
    if suffix in RECORDING_SUFFIXES:
        return [path, *caption_files(path)]
    write_ahead_log = Path(f"{os.fspath(path)}-wal")
    if suffix in _DATABASE_SUFFIXES and write_ahead_log.is_file() and write_ahead_log.stat().st_size:
        return [path, write_ahead_log]
    return [path]
