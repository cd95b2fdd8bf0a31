"""Atomic writes, the user-level cache folder, and the content hashes that name cache entries, shards and ids."""

import errno
import hashlib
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

# 128 bits make a collision negligible. Stored ids and caches depend on this size.
_DIGEST_BYTES = 16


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


def text_key(text: str) -> bytes:
    """Hash a text to 16 bytes. Sorting by the hash gives an order that row order cannot change."""
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=_DIGEST_BYTES).digest()


def file_key(path: Path) -> str:
    """Hash a file's content to a hexadecimal string."""
    return hashlib.blake2b(path.read_bytes(), digest_size=_DIGEST_BYTES).hexdigest()


def file_checksum(path: Path) -> str:
    """Return a file's SHA-256, as `sha256sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    """Hash JSON values to a hexadecimal string. The order of a dict's keys does not matter."""
    return text_key(json.dumps(parts, sort_keys=True)).hex()
