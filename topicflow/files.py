"""Writing files so that a reader sees all of one or none of it, and the user-level cache."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topicflow.errors import ConfigError, refuse_address_as_output

# The suffix of a scratch path, by which the leftovers of a killed process can be found.
PARTIAL = ".partial"
_SCRATCH_NAME = re.compile(rf"\.[0-9a-f]{{32}}{re.escape(PARTIAL)}")

# Errors that mean that a write was lost. Any other from `fsync` means that the mount does not offer it.
_LOST_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EIO)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, and rename it to `path` if the block succeeds."""
    refuse_address_as_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with naming_failures(path):
            yield scratch
            for written in [scratch, *scratch.rglob("*")]:
                flush(written)
            scratch.replace(path)
            flush(path.parent)
    finally:
        remove(scratch)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Put `path` in the error of a failed write, which by itself names no file, or only a scratch path."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or PARTIAL in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def is_scratch(path: Path) -> bool:
    """Return whether a path has the kind of name that `atomic` makes up."""
    return bool(_SCRATCH_NAME.fullmatch(path.name))


def flush(path: Path) -> None:
    """Force a file or folder to disk. Without this, a power cut can keep the rename and lose the content."""
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in _LOST_WRITE:
            raise OSError(error.errno, error.strerror, str(path)) from None


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists. Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    """Write a value as indented UTF-8 JSON, atomically."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def cache_folder(*parts: str) -> Path:
    """Return a folder in the user-level cache, creating it if need be. `TOPICFLOW_CACHE` moves the cache."""
    root = os.environ.get("TOPICFLOW_CACHE")
    if not root:
        from platformdirs import user_cache_dir

        root = user_cache_dir("topicflow")
    folder = Path(root).expanduser().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise ConfigError(
            f"{folder}: cannot create the cache folder ({error.strerror}). Set TOPICFLOW_CACHE to a writable folder."
        ) from None
    return folder
