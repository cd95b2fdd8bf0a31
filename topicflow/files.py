"""Writing files so that a reader sees all of one or none of it, and the user-level cache."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topicflow.errors import ConfigError

# The suffix of a scratch path, by which the leftovers of a killed process can be found.
PARTIAL = ".partial"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield scratch
        for written in [scratch, *scratch.rglob("*")]:
            _flush(written)
        scratch.replace(path)
        _flush(path.parent)
    finally:
        remove(scratch)


def _flush(path: Path) -> None:
    """Force a file or folder to disk. Without this, a power cut can keep the rename and lose the content."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    if path.is_dir():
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
