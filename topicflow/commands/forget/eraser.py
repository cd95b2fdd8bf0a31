"""Writing a version's files again without some documents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.pipeline.columns import arrays_of
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.rows import count_characters
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard, forgotten_key
from topicflow.store.paths import edition_of, next_edition, with_edition


@dataclass(frozen=True)
class ErasedRow:
    """What an erased row may be known by, outside its shard.

    Attributes:
        text: Its text.
        words: Its words, in lower case.
        cuts: Each list of offsets at which the text has been cut into pieces.
        vectors: The bytes of each piece's vector.
    """

    text: str
    words: set[str]
    cuts: list[list[int]]
    vectors: list[bytes]


class Eraser:
    """Makes copies of versions that lack some documents. A file that versions share is written once.

    Attributes:
        found_ids: Those of the ids that some version had.
        rows: Every edition of them that was found, replaced and pruned ones included.
        keys: The hashes of their texts in the tables of reference texts, which outlast a pruned row.
        replaced: The files that held any of them.
    """

    def __init__(self, folder: ProjectFolder, ids: set[str]) -> None:
        self.found_ids: set[str] = set()
        self.rows: list[ErasedRow] = []
        self.keys: set[bytes] = set()
        self.replaced: set[str] = set()
        self._folder = folder
        self._ids = ids
        self._positions: dict[str, list[int]] = {}
        self._tables: dict[str, str] = {}

    def version(self, manifest: Manifest) -> Manifest:
        """Return a copy of a manifest that names files without the documents. Its counts are still the old ones."""
        erased = manifest.model_copy(deep=True)
        shards = map(self._shard, manifest.shards)
        erased.shards = [shard for shard in shards if shard.size > len(shard.dropped)]
        erased.tables = {kind: self._table(name) for kind, name in manifest.tables.items()}
        erased.moves = {number: self._table(name) for number, name in manifest.moves.items()}
        erased.forgotten = sorted({*manifest.forgotten, *map(forgotten_key, self._ids)})
        return erased

    def _shard(self, shard: Shard) -> Shard:
        """Return a shard without the documents' rows, in a new edition of each of its files."""
        positions = self._positions_in(shard)
        if not positions:
            return shard
        kept = np.delete(np.arange(shard.size), positions)
        edition = next_edition(edition_of(shard.rows), positions)
        unseen = [name for name in (shard.rows, *shard.stages.values()) if name not in self.replaced]
        if unseen:
            self._note_rows(Corpus(self._folder, [shard], []).read(shard).take(positions))
        for name in unseen:
            self._folder.write_table(with_edition(name, edition), self._folder.read_table(name).take(kept))
            self.replaced.add(name)

        rows = with_edition(shard.rows, edition)
        return shard.model_copy(
            update={
                "rows": rows,
                "size": len(kept),
                "characters": count_characters(self._folder.read_table(rows, ["text"])),
                "dropped": np.flatnonzero(np.isin(kept, shard.dropped)).tolist(),
                "joins": kept.searchsorted(shard.joins).tolist(),
                "stages": {stage: with_edition(name, edition) for stage, name in shard.stages.items()},
            }
        )

    def _positions_in(self, shard: Shard) -> list[int]:
        if shard.rows not in self._positions:
            ids = self._folder.read_table(shard.rows, ["id"])["id"].to_pylist()
            self._positions[shard.rows] = [row for row, row_id in enumerate(ids) if row_id in self._ids]
        return self._positions[shard.rows]

    def _note_rows(self, table: pa.Table) -> None:
        columns = ["id", "text", "words", "unit_starts", "sentence_starts"]
        has_vectors = "vectors" in table.column_names
        for position, row in enumerate(table.select(columns).to_pylist()):
            vectors = []
            if has_vectors and (n_pieces := len(table["piece_starts"][position])):
                pieces = arrays_of(table, "vectors")[position].reshape(n_pieces, -1)
                vectors = [vector.astype("<f2").tobytes() for vector in pieces]
            self.found_ids.add(row["id"])
            cuts = [[0], row["sentence_starts"], row["unit_starts"] or []]
            self.rows.append(ErasedRow(row["text"], {word.lower() for word in row["words"]}, cuts, vectors))

    def _note_references(self, table: pa.Table) -> None:
        if {"id", "key"} <= set(table.column_names):
            for row in table.select(["id", "key"]).to_pylist():
                if row["id"] in self._ids:
                    self.found_ids.add(row["id"])
                    self.keys.add(row["key"])

    def _table(self, name: str) -> str:
        """Return the name of a table without the documents, which is its own if it had none of them."""
        if name not in self._tables:
            table = self._folder.read_table(name)
            erased = without_documents(table, sorted(self._ids))
            self._tables[name] = name
            if erased is not table:
                self._note_references(table)
                self._tables[name] = with_edition(name, next_edition(edition_of(name), sorted(self._ids)))
                self._folder.write_table(self._tables[name], erased)
                self.replaced.add(name)
        return self._tables[name]


def without_documents(table: pa.Table, ids: Sequence[str]) -> pa.Table:
    """Return a table of any kind without what belongs to some documents, or the same table if nothing does.

    That is a row whose `id` is theirs, an item of a list whose `id` is, or an entry in a list named `ids`.
    """
    if "id" in table.column_names and _is_text(table["id"].type):
        is_theirs = pc.is_in(table["id"], pa.array(ids, table["id"].type))
        if pc.any(is_theirs).as_py():
            table = table.filter(pc.invert(is_theirs))
    for position, field in enumerate(table.schema):
        if not (pa.types.is_list(field.type) or pa.types.is_large_list(field.type)):
            continue
        has_records = pa.types.is_struct(field.type.value_type) and "id" in field.type.value_type.names
        if has_records or field.name == "ids":
            lists = table[position].to_pylist()
            kept = [items and [item for item in items if _id_of(item) not in ids] for items in lists]
            if kept != lists:
                table = table.set_column(position, field, pa.array(kept, field.type))
    return table


def letters(text: str) -> str:
    """Return a text without case, spaces or punctuation, which a quote may change."""
    return re.sub(r"\W+", "", text.casefold())


def _is_text(column_type: pa.DataType) -> bool:
    return pa.types.is_string(column_type) or pa.types.is_large_string(column_type)


def _id_of(item: dict | str) -> str:
    return item["id"] if isinstance(item, dict) else item
