"""The user-level vector cache: one SQLite file per encoder, keyed by the hash of a text."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.errors import TopicflowError
from topicflow.files import cache_folder
from topicflow.hashing import text_key
from topicflow.notices import notify

T = TypeVar("T")

# An interrupted run loses one batch. Batches grow until one takes a few seconds, which keeps a GPU fed.
_FIRST_BATCH_CHARACTERS, _BATCH_SECONDS = 200_000, 2.0
_KEYS_PER_QUERY = 900


class CachedEncoder:
    """Encodes each distinct text once. Vectors are rounded to float16, so a hit and a miss give the same numbers."""

    def __init__(self, encoder: TokenAwareEncoder) -> None:
        self.encoder = encoder

    def encode(self, texts: Sequence[str], advance: Advance = lambda characters: None) -> np.ndarray:
        """`advance` hears how many characters each finished batch held."""
        if self.encoder.is_static:
            vectors = self.encoder.encode(texts).astype(np.float16).astype(np.float32)
            advance(sum(map(len, texts)))
            return vectors
        stripped = [text.strip() for text in texts]
        keys = {text: text_key(text) for text in stripped}
        found = self._read(list(keys.values()))
        # Similar lengths side by side make full batches.
        missing = sorted((text for text, key in keys.items() if key not in found), key=len)
        advance(sum(map(len, texts)) - sum(map(len, missing)))
        for batch in _batches(missing):
            vectors = self.encoder.encode(batch).astype("<f2")
            fresh = {keys[text]: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
            self._write(fresh)
            found |= fresh
            advance(sum(map(len, batch)))
        flat = np.frombuffer(b"".join(found[keys[text]] for text in stripped), "<f2")
        return flat.reshape(len(texts), self.encoder.dimension).astype(np.float32)

    def remember(self, known: Iterable[tuple[str, np.ndarray]]) -> None:
        """Store vectors that this encoder made earlier."""
        if not self.encoder.is_static:
            self._write({text_key(text.strip()): vector.astype("<f2").tobytes() for text, vector in known})

    @property
    def path(self) -> Path:
        return cache_folder("vectors") / f"{self.encoder.identity}.sqlite"

    def _read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        def select(database: sqlite3.Connection) -> list[tuple]:
            rows: list[tuple] = []
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(some))
                rows += database.execute(f"SELECT key, vector, checksum FROM vectors WHERE key IN ({marks})", some)
            return rows

        rows = self._query(select)
        sound = {key: vector for key, vector, check in rows if type(vector) is bytes and zlib.crc32(vector) == check}
        if len(sound) < len(rows):
            notify(f"{len(rows) - len(sound)} cached vectors are damaged; embedding those texts again.")
        return sound

    def _write(self, vectors: dict[bytes, bytes]) -> None:
        rows = [(key, vector, zlib.crc32(vector)) for key, vector in vectors.items()]
        self._query(lambda database: database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows))

    def _query(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self._transact(work)
        except sqlite3.OperationalError as error:
            raise TopicflowError(
                f"{self.path}: cannot use the cache ({error}). Free some space there, or set TOPICFLOW_CACHE."
            ) from None
        except sqlite3.DatabaseError:
            notify(f"The vector cache {self.path} is damaged; starting it afresh.")
            self.path.unlink()
            return self._transact(work)

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)")
            return work(database)


def _batches(texts: list[str]) -> Iterator[list[str]]:
    ends, start, size = np.cumsum([len(text) for text in texts]), 0, _FIRST_BATCH_CHARACTERS
    while start < len(texts):
        end, began = int(ends.searchsorted(ends[start] + size, "right")), time.monotonic()
        yield texts[start:end]
        start, size = end, size * (4 if time.monotonic() - began < _BATCH_SECONDS else 1)
