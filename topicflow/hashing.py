"""Content hashes, which name cache entries, shards and derived ids."""

import hashlib
import json
from pathlib import Path


def text_key(text: str) -> bytes:
    """A 16-byte hash of a text. Sorting by it gives an order that row order cannot change."""
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()


def file_key(path: Path) -> str:
    return hashlib.blake2b(path.read_bytes(), digest_size=16).hexdigest()


def fingerprint(*parts: object) -> str:
    """A hexadecimal hash of JSON values."""
    return text_key(json.dumps(parts, sort_keys=True)).hex()
