"""A version's input rows: their schema, writing them to shards, and replacing or dropping them by id."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa

from topicflow.readers.document import Document
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard
from topicflow.support.files import fingerprint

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

# The columns that a shard has only for the user's own groups or vectors, or for the picture of a recording.
_OPTIONAL_FIELDS = [
    pa.field("group", pa.string()),
    pa.field("given_vector", pa.large_binary()),
    pa.field("frames", pa.large_binary()),
]


def as_row(document: Document) -> dict:
    """Return a document as a row of `ROW_SCHEMA`, with any of the optional columns that it has."""
    content = fingerprint(document.text, document.unit_starts, document.speakers, document.start_seconds)
    if document.vector is not None:
        content = fingerprint(content, document.vector.hex())
    frames = document.picture.frames if document.picture else None
    if frames:
        content = fingerprint(content, frames.as_bytes().hex())
    row: dict = {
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
    if document.group is not None:
        row["group"] = document.group
        row["digest"] = fingerprint(row["digest"], document.group)
    if document.vector is not None:
        row["given_vector"] = document.vector
    if frames:
        row["frames"] = frames.as_bytes()
    return row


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
        names = set().union(*self.rows)
        optional_fields = [field for field in _OPTIONAL_FIELDS if field.name in names]
        table = pa.Table.from_pylist(self.rows, pa.schema([*ROW_SCHEMA, *optional_fields]))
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


class Place(NamedTuple):
    """Where a row lies, with the hashes of the whole row and of its text, and its date."""

    shard: int
    row: int
    digest: str
    content: str
    date: str | None


class _Origin(IntEnum):
    """Where the texts of a shard come from. Shards are listed in this order, so that the newest texts are last."""

    STORED = 0
    # Rows whose metadata alone has changed. They are not new text, so they stay on their side of the last fit.
    RESTATED_BEFORE_FIT = 1
    RESTATED_SINCE_FIT = 2
    NEW = 3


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
        # Shards are numbered as they are begun.
        self._origins = [_Origin.STORED] * len(shards)
        self._written = dict(enumerate(shards))
        self._buffers: dict[_Origin, tuple[int, RowBuffer]] = {}
        for number, shard in enumerate(shards):
            columns = folder.read_table(shard.rows, ["id", "digest", "content", "date"]).to_pydict()
            for row in shard.live_rows():
                place = Place(number, row, columns["digest"][row], columns["content"][row], columns["date"][row])
                self.stored[columns["id"][row]] = place

    def latest(self, row_id: str) -> Place | None:
        """Return the row that has this id as things stand, if there is one."""
        return self.incoming.get(row_id) or self.stored.get(row_id)

    def put(self, row: dict) -> None:
        """Add or replace a row."""
        earlier = self.incoming.get(row["id"])
        if earlier and earlier.digest == row["digest"]:
            return
        stored = self.stored.get(row["id"])
        if stored and stored.digest == row["digest"]:
            self.incoming[row["id"]] = stored
        else:
            self.incoming[row["id"]] = self._append(row, self._origin_of(row, stored))

    def keep(self, row_ids: Iterable[str]) -> None:
        """Count these rows as part of the input, just as they are."""
        for row_id in row_ids:
            if row_id not in self.incoming:
                self.incoming[row_id] = self.stored[row_id]

    def values(self, column: str, places: Sequence[Place]) -> Iterator[tuple[int, str]]:
        """Yield the position of each of `places` with that row's value in a column, one shard at a time."""
        positions_by_shard = defaultdict(list)
        for position, place in enumerate(places):
            positions_by_shard[place.shard].append(position)
        unwritten = dict(self._buffers.values())
        for number, positions in positions_by_shard.items():
            rows = [places[position].row for position in positions]
            if number in unwritten:
                values = [unwritten[number].rows[row][column] for row in rows]
            else:
                values = self.folder.read_table(self._written[number].rows, [column])[column].take(rows).to_pylist()
            yield from zip(positions, values, strict=True)

    def stored_texts(self, row_ids: Iterable[str]) -> Iterator[Document]:
        """Yield the text, date and metadata of each of these ids that is stored, in any order."""
        known_ids = [row_id for row_id in row_ids if row_id in self.stored]
        places = [self.stored[row_id] for row_id in known_ids]
        for (position, text), (_, meta) in zip(self.values("text", places), self.values("meta", places), strict=True):
            yield Document(known_ids[position], text, places[position].date, json.loads(meta))

    def end_shards(self) -> None:
        """Write the rows that have been gathered, so that the next one starts a shard."""
        for origin in list(self._buffers):
            self._flush(origin)

    def shards(self, *, prune: bool = False) -> list[Shard]:
        """Return the shards that still hold a live row. With `prune`, only the incoming ids are live."""
        self.end_shards()
        places = self.incoming if prune else self.stored | self.incoming
        live_rows: dict[int, set[int]] = defaultdict(set)
        for place in places.values():
            live_rows[place.shard].add(place.row)
        shards = []
        for number in sorted(live_rows, key=lambda number: (self._origins[number], number)):
            shard = self._written[number]
            dropped = sorted(set(range(shard.size)) - live_rows[number])
            shards.append(shard.model_copy(update={"dropped": dropped}))
        return shards

    def _origin_of(self, row: dict, stored: Place | None) -> _Origin:
        if stored is None or stored.content != row["content"]:
            return _Origin.NEW
        if self._written[stored.shard].since_fit:
            return _Origin.RESTATED_SINCE_FIT
        return _Origin.RESTATED_BEFORE_FIT

    def _append(self, row: dict, origin: _Origin) -> Place:
        """Add a row to the shard that is being filled with rows of its origin, and return its place."""
        if origin not in self._buffers:
            self._buffers[origin] = (len(self._origins), RowBuffer())
            self._origins.append(origin)
        number, buffer = self._buffers[origin]
        place = Place(number, len(buffer.rows), row["digest"], row["content"], row["date"])
        buffer.add(row)
        if buffer.is_full:
            self._flush(origin)
        return place

    def _flush(self, origin: _Origin) -> None:
        """Write the gathered rows of one origin as a new shard."""
        number, buffer = self._buffers.pop(origin)
        since_fit = bool(self.stored) and origin != _Origin.RESTATED_BEFORE_FIT
        self._written[number] = write_shard(self.folder, buffer.take(), since_fit=since_fit)


def write_shard(folder: ProjectFolder, table: pa.Table, *, since_fit: bool) -> Shard:
    """Store a table of rows under a hash of its content, and return the shard."""
    name = f"shards/rows/{fingerprint(table['digest'].to_pylist())}.parquet"
    if not folder.has(name):
        folder.write_table(name, table)
    return Shard(rows=name, size=len(table), characters=count_characters(table), since_fit=since_fit)


def count_characters(table: pa.Table) -> int:
    """Return the total length of a table's texts, by which progress is measured."""
    return sum(map(len, table["text"].to_pylist()))
