"""Copying a stream to a temporary file, so that readers can open it more than once and seek in it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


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
