"""Opening a file as bytes, whether or not it is compressed, and copying a stream to a file that can be opened."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from topicflow.readers.limits import CHUNK_SIZE, SizeLimitedStream

# The function that opens each kind of compressed file, by its suffix.
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_compressed(path: Path) -> bool:
    """Tell whether the file's suffix is that of gzip, bzip2 or xz."""
    return path.suffix.lower() in _OPENERS


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format: `.csv` for `a.CSV` and for `a.csv.gz`."""
    if is_compressed(path):
        path = Path(path.stem)
    return path.suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file as a stream of bytes, which is decompressed as it is read."""
    if not is_compressed(path):
        return path.open("rb")
    open_compressed = _OPENERS[path.suffix.lower()]
    stream = SizeLimitedStream(path, open_compressed(path, "rb"))
    return io.BufferedReader(stream, CHUNK_SIZE)


def open_seekable(path: Path) -> IO[bytes]:
    """Open a file for random access, as zip, Parquet and PDF need. A compressed file is unpacked into memory."""
    if not is_compressed(path):
        return path.open("rb")
    with open_bytes(path) as file:
        return io.BytesIO(file.read())


# Before Python 3.12, only the platform's concrete Path class can be subclassed.
class _LabelledPath(type(Path())):  # type: ignore[misc]
    """A path that opens a temporary file, but appears in messages as the thing that the file was copied from."""

    label = ""

    def __fspath__(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return self.label or super().__str__()


@contextmanager
def temporary_copy(stream: IO[bytes], suffixes: str, label: str) -> Iterator[Path]:
    """Copy a stream to a file that lasts for the block. Its name ends in `suffixes`, and it prints as `label`."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = _LabelledPath(folder, f"input{suffixes}")
        path.label = label
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path
