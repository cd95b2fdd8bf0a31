"""Which input rows a version holds: writing them to shards, and replacing or dropping them by id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.readers.document import Document
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard

# A shard is the most that a stage holds in memory. It is full at this many rows, which suits short texts,
SHARD_ROWS = 10_000
# or at this many characters, which bounds the words and sentence vectors of long ones.
SHARD_CHARACTERS = 4_000_000

ROW_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.large_string(),
        "date": pa.string(),
        "meta": pa.large_string(),
        "unit_starts": pa.list_(pa.int32()),
        "speakers": pa.list_(pa.string()),
        "start_seconds": pa.list_(pa.float64()),
        "end_seconds": pa.list_(pa.float64()),
        # A hash of what the stages read.
        "content": pa.string(),
        # A hash of the whole row.
        "digest": pa.string(),
    }
)


def as_row(document: Document) -> dict:
    """Return a document as a row of `ROW_SCHEMA`."""
    content = fingerprint(document.text, document.unit_starts, document.speakers, document.start_seconds)
    return {
        "id": document.id,
        "text": document.text,
        "date": document.date,
        "meta": json.dumps(document.meta, ensure_ascii=False),
        "unit_starts": document.unit_starts,
        "speakers": document.speakers,
        "start_seconds": document.start_seconds,
        "end_seconds": document.end_seconds,
        "content": content,
        "digest": fingerprint(content, document.id, document.date, document.meta, document.end_seconds),
    }


class RowBuffer:
    """Rows that are being gathered until they fill a shard."""

    def __init__(self) -> None:
        self.rows: list[dict] = []
        self.characters = 0

    @property
    def is_full(self) -> bool:
        """Whether the rows make a whole shard."""
        return len(self.rows) >= SHARD_ROWS or self.characters >= SHARD_CHARACTERS

    def add(self, row: dict) -> None:
        """Add one row."""
        self.rows.append(row)
        self.characters += len(row["text"])

    def take(self) -> pa.Table:
        """Return the rows as a table, and start again empty."""
        table = pa.Table.from_pylist(self.rows, ROW_SCHEMA)
        self.rows = []
        self.characters = 0
        return table


def as_tables(documents: Iterable[Document]) -> Iterator[pa.Table]:
    """Yield the documents as tables of a shard's size."""
    buffer = RowBuffer()
    for document in documents:
        buffer.add(as_row(document))
        if buffer.is_full:
            yield buffer.take()
    if buffer.rows:
        yield buffer.take()


def in_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Yield the documents in lists with about a shard's worth of characters."""
    batch: list[Document] = []
    characters = 0
    for document in documents:
        batch.append(document)
        characters += len(document.text)
        if characters >= SHARD_CHARACTERS:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


class Place(NamedTuple):
    """Where a row lies, and the hash of what it holds."""

    shard: int
    row: int
    digest: str


class RowSet:
    """The live row of each id. Shards are only ever added to; a replaced row is marked as dropped in its shard.

    Attributes:
        stored: The rows that the project had, by id.
        incoming: The rows of the input that is being read, by id.
    """

    def __init__(self, folder: ProjectFolder, shards: Sequence[Shard] = ()) -> None:
        self.folder = folder
        self.stored: dict[str, Place] = {}
        self.incoming: dict[str, Place] = {}
        self._shards = list(shards)
        self._buffer = RowBuffer()
        for number, shard in enumerate(shards):
            columns = folder.read_table(shard.rows, ["id", "digest"]).to_pydict()
            for row in shard.live_rows():
                self.stored[columns["id"][row]] = Place(number, row, columns["digest"][row])

    def put(self, document: Document) -> bool:
        """Add or replace a row. Return whether this same input has already given its id to a different row."""
        row = as_row(document)
        earlier = self.incoming.get(document.id)
        if earlier and earlier.digest == row["digest"]:
            return False
        stored = self.stored.get(document.id)
        if stored and stored.digest == row["digest"]:
            self.incoming[document.id] = stored
        else:
            self.incoming[document.id] = Place(len(self._shards), len(self._buffer.rows), row["digest"])
            self._buffer.add(row)
            if self._buffer.is_full:
                self._flush()
        return earlier is not None

    def shards(self, *, prune: bool = False) -> list[Shard]:
        """Return the shards that still hold a live row. With `prune`, only the incoming ids are live."""
        self._flush()
        places = self.incoming if prune else self.stored | self.incoming
        live_rows: list[set[int]] = [set() for _ in self._shards]
        for place in places.values():
            live_rows[place.shard].add(place.row)
        shards = []
        for shard, rows in zip(self._shards, live_rows, strict=True):
            if rows:
                dropped = sorted(set(range(shard.size)) - rows)
                shards.append(shard.model_copy(update={"dropped": dropped}))
        return shards

    def _flush(self) -> None:
        """Write the gathered rows as a new shard."""
        if self._buffer.rows:
            self._shards.append(write_shard(self.folder, self._buffer.take(), since_fit=bool(self.stored)))


def write_shard(folder: ProjectFolder, table: pa.Table, *, since_fit: bool) -> Shard:
    """Store a table of rows under a hash of its content, and return the shard."""
    name = f"shards/rows/{fingerprint(table['digest'].to_pylist())}.parquet"
    if not folder.has(name):
        folder.write_table(name, table)
    return Shard(rows=name, size=len(table), characters=count_characters(table), since_fit=since_fit)


def count_characters(table: pa.Table) -> int:
    """Return the total length of a table's texts, by which progress is measured."""
    return sum(map(len, table["text"].to_pylist()))
