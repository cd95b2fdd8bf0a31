"""Handling rows that cannot be used. They stop the command, or are counted and listed, as `input.bad_rows` says.

Bounds on input, far above real use. They turn a file that would exhaust the machine into a quick, clear error.
"""

# JOINED

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, NamedTuple

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings
from topicflow.support.notices import notify

# When skipped rows are gathered for a table, only this many get a notice each, so that they do not flood the terminal.
_MAX_ANNOUNCED = 10

# The longest line, field or text. It is many times the longest book, and still fits in memory.
MAX_RECORD_CHARACTERS = 100_000_000

# A JSON file is parsed whole and holds many records, so it may be longer than any one of them.
MAX_JSON_CHARACTERS = 1_000_000_000

# How deep lists and objects may nest. Values are converted by recursion, so this is well under Python's own limit.
MAX_NESTING = 100

# A compressed file may always unpack to this size, which does no harm however small the file was.
ALWAYS_ALLOWED_UNPACKED_BYTES = 500_000_000

# Beyond that, it may unpack to this many times its size. Real text compresses far less than a zip bomb does.
MAX_COMPRESSION_RATIO = 200

# How many bytes or characters are read at a time: enough that calls are few, and little enough to hold in memory.
CHUNK_SIZE = 1024 * 1024


class Reject(NamedTuple):
    """A row that was skipped: its file, its place in the file, and why."""

    source: str
    place: str
    reason: str


class BadRow(InputError):
    """A fault in one row, or one file of a folder, after which the rest can still be read."""

    def __init__(self, source: object, place: str, reason: str) -> None:
        super().__init__(f"{source}, {place}: {reason}")
        self.reject = Reject(str(source), place, reason)


# The list of the innermost `collect_rejects` block, or None outside one.
_collected_rejects: ContextVar[list[Reject] | None] = ContextVar("rejects", default=None)


def refuse_or_skip(error: BadRow, settings: InputSettings) -> None:
    """Raise InputError for a bad row or, if `input.bad_rows` is "skip", report it and return."""
    if settings.bad_rows == "stop":
        raise InputError(f"{error} To skip what cannot be used, add --set input.bad_rows=skip.") from None
    rejects = _collected_rejects.get()
    if rejects is None or len(rejects) < _MAX_ANNOUNCED:
        notify(f"Skipped {error}")
    if rejects is not None:
        rejects.append(error.reject)


@contextmanager
def skippable(settings: InputSettings) -> Iterator[None]:
    """Pass any BadRow that the block raises to `refuse_or_skip`."""
    try:
        yield
    except BadRow as error:
        refuse_or_skip(error, settings)


@contextmanager
def collect_rejects() -> Iterator[list[Reject]]:
    """Gather the block's skipped rows for a table. Outside such a block, each is announced."""
    rejects: list[Reject] = []
    token = _collected_rejects.set(rejects)
    try:
        yield rejects
    finally:
        _collected_rejects.reset(token)
    if rejects:
        notify(
            f"Skipped {len(rejects)} unusable row(s) or file(s) in all. `topicflow export PROJECT rejected` lists them."
        )


def too_long_error(where: object, limit: int) -> InputError:
    """Build the error for a text that has more than `limit` characters."""
    return InputError(f"{where}: longer than the limit of {limit:,} characters. Cut it into smaller records.")


def read_all(path: Path, file: IO[str], limit: int | None = None) -> str:
    """Return all of an open file's text. Raise InputError past `limit` characters, by default those of one record."""
    limit = limit or MAX_RECORD_CHARACTERS
    chunks = []
    length = 0
    while chunk := file.read(CHUNK_SIZE):
        chunks.append(chunk)
        length += len(chunk)
        if length > limit:
            raise too_long_error(path, limit)
    return "".join(chunks)


def read_lines(path: Path, file: IO[str]) -> Iterator[str]:
    """Yield an open file's lines. Raise InputError at one that is too long, without reading all of it."""
    number = 0
    while line := file.readline(MAX_RECORD_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_RECORD_CHARACTERS:
            raise too_long_error(f"{path}, line {number}", MAX_RECORD_CHARACTERS)
        yield line


def nests_too_deeply(value: Any) -> bool:
    """Tell whether lists and dicts nest more than `MAX_NESTING` deep, without using recursion."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return True


def check_unpacked_size(path: Path, unpacked_bytes: int, packed_bytes: int) -> None:
    """Raise InputError if a compressed file unpacks to a size that is both large and out of all proportion."""
    if unpacked_bytes > max(ALWAYS_ALLOWED_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * packed_bytes):
        raise InputError(
            f"{path}: unpacks to over {ALWAYS_ALLOWED_UNPACKED_BYTES:,} bytes "
            f"and {MAX_COMPRESSION_RATIO} times its size, the limit. If it is genuine, unpack it first."
        )


def check_archive_size(path: Path, file: IO[bytes]) -> None:
    """Raise InputError if a zip file, as Excel and Word files are, would unpack to more than the limit.

    The declared sizes can be trusted, because Python reads no more of a member than it declares.
    """
    with zipfile.ZipFile(file) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    check_unpacked_size(path, unpacked_bytes, path.stat().st_size)


class SizeLimitedStream(io.RawIOBase):
    """A decompressed stream that raises InputError once it has unpacked more than the limit."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path = path
        self._stream = stream
        self._unpacked_bytes = 0
        self._packed_bytes = path.stat().st_size

    def readable(self) -> bool:
        """Return True, as `io.BufferedReader` requires."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill `buffer` with decompressed bytes, and return their number."""
        n_bytes = self._stream.readinto(buffer)
        self._unpacked_bytes += n_bytes
        check_unpacked_size(self._path, self._unpacked_bytes, self._packed_bytes)
        return n_bytes

    def close(self) -> None:
        """Close this stream and the one that it wraps."""
        self._stream.close()
        super().close()
