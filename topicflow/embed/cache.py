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
from topicflow.support.files import cache_folder, text_key
from topicflow.support.notices import notify

T = TypeVar("T")

# An interrupted run loses one batch, so the first is small. It holds one of the executor's parts whole.
_FIRST_BATCH_CHARACTERS = 300_000

# Batches grow until one takes this long, which keeps a GPU busy.
_BATCH_SECONDS = 2.0

# Fourfold steps reach a GPU's batch size in a few batches.
_BATCH_GROWTH = 4

# Older builds of SQLite allow 999 parameters in a statement.
_KEYS_PER_QUERY = 900

# Long enough for another process to finish writing a batch.
_LOCK_TIMEOUT_SECONDS = 120

# Little-endian float16, so that a cache file means the same on every machine.
_STORED_TYPE = "<f2"

# The owner of the keywords, names and sentences that a project embeds, any of which may be from any of its documents.
PHRASES = ""

_TABLES = """
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER);
    CREATE TABLE IF NOT EXISTS owners (owner BLOB, key BLOB, PRIMARY KEY (owner, key)) WITHOUT ROWID;
"""


class CachedEncoder:
    """An encoder that stores its vectors on disk, so that each distinct text is encoded once.

    Vectors are rounded to float16, so a hit and a miss give the same numbers. `owner` is a document's id, or
    `PHRASES`. New vectors are recorded under it, so that `erase_vectors` can find them.
    """

    def __init__(self, encoder: TokenAwareEncoder, owner: str | None = None) -> None:
        self.encoder = encoder
        self.owner = owner

    def encode(self, texts: Sequence[str], advance: Advance = lambda characters: None) -> np.ndarray:
        """Return (texts, dimension) vectors, encoding only the texts that the cache lacks.

        `advance` is called with the number of characters in each finished batch.
        """
        if self.encoder.is_static:
            vectors = self.encoder.encode(texts).astype(np.float16).astype(np.float32)
            advance(_count_characters(texts))
            return vectors

        stripped = [text.strip() for text in texts]
        keys = {text: text_key(text) for text in stripped}
        stored = self._read(list(keys.values()))
        missing = [text for text, key in keys.items() if key not in stored]
        # Similar lengths side by side make full batches.
        missing.sort(key=len)
        advance(_count_characters(texts) - _count_characters(missing))

        for batch in _growing_batches(missing):
            vectors = self.encoder.encode(batch).astype(_STORED_TYPE)
            encoded = {keys[text]: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
            if self.owner is not None:
                self.note_owners((self.owner, text) for text in batch)
            self._write(encoded)
            stored.update(encoded)
            advance(_count_characters(batch))

        joined = b"".join(stored[keys[text]] for text in stripped)
        values = np.frombuffer(joined, _STORED_TYPE)
        return values.reshape(len(texts), self.encoder.dimension).astype(np.float32)

    def remember(self, known: Iterable[tuple[str, np.ndarray]]) -> None:
        """Store (text, vector) pairs that this encoder made earlier."""
        if self.encoder.is_static:
            return
        self._write({text_key(text.strip()): vector.astype(_STORED_TYPE).tobytes() for text, vector in known})

    def note_owners(self, owned: Iterable[tuple[str, str]]) -> None:
        """Record (document id, text) pairs by hash, so that erasing a document reaches its earlier texts too."""
        if self.encoder.is_static:
            return
        rows = [(text_key(owner), text_key(text.strip())) for owner, text in owned]
        self._query(lambda database: database.executemany("INSERT OR IGNORE INTO owners VALUES (?, ?)", rows))

    @property
    def path(self) -> Path:
        """The SQLite file that holds this encoder's vectors."""
        return cache_folder("vectors") / f"{self.encoder.identity}.sqlite"

    def _read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        """Return the stored vectors by key, leaving out any that fail their checksum."""
        rows = self._query(lambda database: _select_rows(database, keys))
        intact = {}
        for key, vector, checksum in rows:
            if isinstance(vector, bytes) and zlib.crc32(vector) == checksum:
                intact[key] = vector
        if len(intact) < len(rows):
            notify(f"{len(rows) - len(intact)} cached vectors are damaged; embedding those texts again.")
        return intact

    def _write(self, vectors: dict[bytes, bytes]) -> None:
        """Store vectors by key, each with its checksum."""
        rows = [(key, vector, zlib.crc32(vector)) for key, vector in vectors.items()]
        self._query(lambda database: database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows))

    def _query(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on the database, and start a new file if this one is damaged."""
        try:
            return self._in_transaction(work)
        except sqlite3.OperationalError as error:
            raise TopicflowError(
                f"{self.path}: cannot use the cache ({error}). Free some space there, or set TOPICFLOW_CACHE."
            ) from None
        except sqlite3.DatabaseError:
            notify(f"The vector cache {self.path} is damaged; starting it afresh.")
            self.path.unlink()
            return self._in_transaction(work)

    def _in_transaction(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Open the database, run `work` in one transaction, and close it."""
        with closing(sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
            database.executescript(_TABLES)
            return work(database)


def erase_vectors(ids: Iterable[str], keys: Iterable[bytes]) -> None:
    """Delete every encoder's vectors of these documents, of the texts with these hashes, and of all `PHRASES`."""
    owners = [(text_key(owner),) for owner in (*ids, PHRASES)]
    key_rows = [(key,) for key in keys]
    for path in cache_folder("vectors").glob("*.sqlite"):
        try:
            with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database:
                database.executescript(f"PRAGMA secure_delete = ON; {_TABLES}")
                with database:
                    of_owner = "DELETE FROM vectors WHERE key IN (SELECT key FROM owners WHERE owner = ?)"
                    database.executemany(of_owner, owners)
                    database.executemany("DELETE FROM owners WHERE owner = ?", owners)
                    database.executemany("DELETE FROM vectors WHERE key = ?", key_rows)
                if database.total_changes:
                    # Pages that were split before this can hold stale copies of a row.
                    database.execute("VACUUM")
        except sqlite3.OperationalError as error:
            raise TopicflowError(
                f"{path}: cannot erase from the cache ({error}). Delete that file, and repeat."
            ) from None
        except sqlite3.DatabaseError:
            path.unlink()  # It is damaged, so it cannot be searched, and its next user would start it afresh.


def _count_characters(texts: Sequence[str]) -> int:
    return sum(len(text) for text in texts)


def _select_rows(database: sqlite3.Connection, keys: list[bytes]) -> list[tuple]:
    """Fetch the (key, vector, checksum) row of each key that is stored."""
    rows: list[tuple] = []
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        batch = keys[start : start + _KEYS_PER_QUERY]
        placeholders = ",".join("?" * len(batch))
        rows.extend(database.execute(f"SELECT key, vector, checksum FROM vectors WHERE key IN ({placeholders})", batch))
    return rows


def _growing_batches(texts: list[str]) -> Iterator[list[str]]:
    """Yield the texts in batches, which grow for as long as the caller finishes each one quickly."""
    characters_so_far = np.cumsum([len(text) for text in texts])
    batch_characters = _FIRST_BATCH_CHARACTERS
    start = 0
    while start < len(texts):
        end = int(characters_so_far.searchsorted(characters_so_far[start] + batch_characters, "right"))
        started_at = time.monotonic()
        yield texts[start:end]
        if time.monotonic() - started_at < _BATCH_SECONDS:
            batch_characters *= _BATCH_GROWTH
        start = end
