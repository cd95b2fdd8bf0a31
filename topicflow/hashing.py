"""Content hashes, which name cache entries, shards and derived ids."""

import hashlib
import json
from pathlib import Path

# 128 bits make a collision negligible. Stored ids and caches depend on this size.
_DIGEST_BYTES = 16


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
