"""Opening a file as bytes, whether or not it is compressed."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable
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
