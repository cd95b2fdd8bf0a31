"""Which input rows a version holds: writing them to shards, and replacing or dropping them by id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.readers.document import Document
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard

# A shard is the most that a stage holds in memory.
SHARD_ROWS = 10_000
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
        # Hashes: of what the stages read, and of the whole row.
        "content": pa.string(),
        "digest": pa.string(),
    }
)


def as_row(document: Document) -> dict:
    content = fingerprint(document.text, document.unit_starts, document.speakers, document.start_seconds)
    row = {name: getattr(document, name) for name in ROW_SCHEMA.names if hasattr(document, name)}
    digest = fingerprint(content, document.id, document.date, document.meta, document.end_seconds)
    return row | {"meta": json.dumps(document.meta, ensure_ascii=False), "content": content, "digest": digest}


class Batcher:
    """Gathers rows until they fill a shard."""

    def __init__(self) -> None:
        self.rows: list[dict] = []
        self.characters = 0

    def add(self, row: dict) -> bool:
        """True when the batch is full."""
        self.rows.append(row)
        self.characters += len(row["text"])
        return len(self.rows) >= SHARD_ROWS or self.characters >= SHARD_CHARACTERS

    def take(self) -> pa.Table:
        table = pa.Table.from_pylist(self.rows, ROW_SCHEMA)
        self.rows, self.characters = [], 0
        return table


def batches(documents: Iterable[Document]) -> Iterable[pa.Table]:
    batcher = Batcher()
    for document in documents:
        if batcher.add(as_row(document)):
            yield batcher.take()
    if batcher.rows:
        yield batcher.take()


def in_batches(documents: Sequence[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    characters = 0
    for document in documents:
        batch.append(document)
        characters += len(document.text)
        if characters >= SHARD_CHARACTERS or document is documents[-1]:
            yield batch
            batch, characters = [], 0


class Place(NamedTuple):
    shard: int
    row: int
    digest: str


class RowSet:
    """The live row of each id. Shards are only ever added to; a replaced row is marked as dropped in its shard."""

    def __init__(self, folder: ProjectFolder, shards: Sequence[Shard] = ()) -> None:
        self.folder = folder
        self._shards = list(shards)
        self._batcher = Batcher()
        self.stored: dict[str, Place] = {}
        for number, shard in enumerate(shards):
            table, dropped = folder.read_table(shard.rows, ["id", "digest"]), set(shard.dropped)
            rows = enumerate(zip(table["id"].to_pylist(), table["digest"].to_pylist(), strict=True))
            self.stored |= {id_: Place(number, row, digest) for row, (id_, digest) in rows if row not in dropped}
        self.incoming: dict[str, Place] = {}

    def put(self, document: Document) -> Place | None:
        """Add or replace a row. Returns what the same input held for this id before, if that differed."""
        row = as_row(document)
        earlier, stored = self.incoming.get(document.id), self.stored.get(document.id)
        if earlier and earlier.digest == row["digest"]:
            return None
        if stored and stored.digest == row["digest"]:
            self.incoming[document.id] = stored
        else:
            self.incoming[document.id] = Place(len(self._shards), len(self._batcher.rows), row["digest"])
            if self._batcher.add(row):
                self._flush()
        return earlier

    def shards(self, *, prune: bool = False) -> list[Shard]:
        """The shards that still hold a live row. With `prune`, only the ids just put are live."""
        self._flush()
        live: list[set[int]] = [set() for _ in self._shards]
        for place in (self.incoming if prune else self.stored | self.incoming).values():
            live[place.shard].add(place.row)
        return [
            shard.model_copy(update={"dropped": sorted(set(range(shard.size)) - rows)})
            for shard, rows in zip(self._shards, live, strict=True)
            if rows
        ]

    def _flush(self) -> None:
        if self._batcher.rows:
            self._shards.append(write_shard(self.folder, self._batcher.take(), pooled=bool(self.stored)))


def write_shard(folder: ProjectFolder, table: pa.Table, *, pooled: bool) -> Shard:
    name = f"shards/rows/{fingerprint(table['digest'].to_pylist())}.parquet"
    if not folder.has(name):
        folder.write_table(name, table)
    return Shard(rows=name, size=len(table), characters=sum(map(len, table["text"].to_pylist())), pooled=pooled)
