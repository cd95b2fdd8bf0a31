"""Bounds on input, far above real use. They turn a file that would exhaust the machine into a quick, clear error."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from topicflow.errors import InputError

RECORD_CHARACTERS = 100_000_000
JSON_CHARACTERS = 1_000_000_000
NESTING = 100
# A file may always unpack to the first size, and beyond it to this many times its own.
UNPACKED_BYTES, UNPACKED_RATIO = 500_000_000, 200


def too_long(where: object, limit: int) -> InputError:
    return InputError(f"{where}: longer than the limit of {limit:,} characters. Cut it into smaller records.")


def read_all(path: Path, file: IO[str], limit: int | None = None) -> str:
    limit = limit or RECORD_CHARACTERS
    parts, length = [], 0
    while part := file.read(1 << 20):
        parts.append(part)
        if (length := length + len(part)) > limit:
            raise too_long(path, limit)
    return "".join(parts)


def read_lines(path: Path, file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(RECORD_CHARACTERS + 1), ""), 1):
        if len(line) > RECORD_CHARACTERS:
            raise too_long(f"{path}, line {number}", RECORD_CHARACTERS)
        yield line


def nests_too_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return False
        level = [inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)]
    return True


def check_unpacked(path: Path, size: int, packed: int) -> None:
    if size > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise InputError(
            f"{path}: unpacks to over {UNPACKED_BYTES:,} bytes and {UNPACKED_RATIO} times its size, the limit. "
            "If it is genuine, unpack it first."
        )


def check_archive(path: Path, file: IO[bytes]) -> None:
    """For zip files, which Excel and Word files are. Python reads no more of a member than its declared size."""
    with zipfile.ZipFile(file) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()), path.stat().st_size)


class Unpacking(io.RawIOBase):
    """A decompressed stream that stops at the limit."""

    def __init__(self, path: Path, stream: Any) -> None:
        self.path, self.stream, self.size, self.packed = path, stream, 0, path.stat().st_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.size += count
        check_unpacked(self.path, self.size, self.packed)
        return count

    def close(self) -> None:
        self.stream.close()
        super().close()
