"""`Corpus`: a version's documents, in shards on disk. Also the conversions of a shard's nested Arrow columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.readers.rejects import Reject
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard, Source
from topicflow.support.files import fingerprint
from topicflow.text.analyzer import Analysis
from topicflow.text.cleaning.spans import CleanText, Span

# The kind of table that logs the files which a project has read, as stored projects name it.
FILE_LOG = "files"

# The column with the distinct tokens of each row, which only a project with a student has. Erasing goes by it.
STUDENT_TOKENS = "student_tokens"

INTEGER_LISTS = pa.list_(pa.int32())

SPAN_LISTS = pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "kind": pa.string(), "stand_in": pa.string()}))


@dataclass(frozen=True)
class RowChanges:
    """How the input that was just read changed the stored rows."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    # The ids that a refresh added. A first run leaves this empty, since it has no earlier rows to compare them with.
    new_ids: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed)


@dataclass(frozen=True)
class Corpus:
    """A version's documents: the shards that hold them, and where they were read from."""

    folder: ProjectFolder
    shards: list[Shard]
    sources: list[Source]
    changes: RowChanges = field(default_factory=RowChanges)
    # The rows that could not be read. None means that no input was read, so the last version's list still holds.
    rejects: list[Reject] | None = None
    # The log of the files that have been read, likewise.
    file_log: pa.Table | None = None
    # What a model is shown: each "document", "segment" or "clause". It is known once the rows are prepared.
    unit: str = "document"

    @classmethod
    def of_version(cls, folder: ProjectFolder, manifest: Manifest) -> "Corpus":
        """Return the documents of a stored version, which does not expire while they are in use."""
        corpus = cls(folder, list(manifest.shards), manifest.sources, unit=manifest.resolved.unit)
        folder.versions.hold(manifest.version, corpus)
        return corpus

    @property
    def n_rows(self) -> int:
        """The number of live rows."""
        return sum(shard.size - len(shard.dropped) for shard in self.shards)

    def read(self, shard: Shard) -> pa.Table:
        """Return all of a shard's rows, dropped ones included, with the columns of every finished stage."""
        table = self.folder.read_table(shard.rows)
        for name in shard.stages.values():
            table = with_columns(table, self.folder.read_table(name))
        return table

    def read_live(self, shard: Shard) -> pa.Table:
        """Return a shard's live rows, with the columns of every finished stage."""
        return take_rows(self.read(shard), shard.live_rows())

    def live_inputs(self, columns: list[str]) -> Iterator[pa.Table]:
        """Yield these input columns of each shard's live rows."""
        for shard in self.shards:
            yield self.folder.read_table(shard.rows, columns).take(shard.live_rows())

    def fingerprint(self, *, unit: str) -> str:
        """Return a hash of all that a model is shown: the live rows, and their words, vectors and cuts."""
        shards = []
        for shard in self.shards:
            results = [name for stage, name in shard.stages.items() if stage != "assign"]
            shards.append((shard.rows, shard.dropped, results))
        return fingerprint(shards, unit)


# Arrow columns, as plain lists and arrays.


def with_columns(table: pa.Table, added: pa.Table) -> pa.Table:
    """Return a table with the columns of another, which has the same rows, after its own."""
    return pa.table([*table.columns, *added.columns], names=[*table.column_names, *added.column_names])


def take_rows(table: pa.Table, rows: Sequence[int] | np.ndarray) -> pa.Table:
    """Return `table.take(rows)`. Arrow would copy vectors number by number, which is a hundred times as slow."""
    positions = np.asarray(rows, np.int64)
    runs = np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1)
    columns = []
    for column in table.columns:
        if pa.types.is_large_list(column.type) and len(positions):
            columns.append(pa.concat_arrays([part for run in runs for part in column.slice(run[0], len(run)).chunks]))
        else:
            columns.append(column.take(positions))
    return pa.table(columns, schema=table.schema)


def list_lengths(table: pa.Table, name: str) -> np.ndarray:
    """Return the length of each row's list in a list column."""
    return pc.list_value_length(table[name]).to_numpy().astype(np.int64)


def flat_values(table: pa.Table, name: str) -> np.ndarray:
    """Return a list column's values, end to end."""
    return table[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)


def rows_of_values(table: pa.Table, name: str) -> np.ndarray:
    """Return the row that each of `flat_values` came from."""
    return np.repeat(np.arange(len(table)), list_lengths(table, name))


def arrays_of(table: pa.Table, name: str) -> list[np.ndarray]:
    """Return a list column as one array for each row, without copying."""
    values = flat_values(table, name)
    ends = np.cumsum(list_lengths(table, name)).tolist()
    return [values[start:end] for start, end in pairwise([0, *ends])]


def flat_words(table: pa.Table) -> list[str]:
    """Return every row's words, end to end. Equal words share one string, which takes a seventh of the memory."""
    encoded = table["words"].combine_chunks().flatten().dictionary_encode()
    distinct_words = np.array(encoded.dictionary.to_pylist(), object)
    return distinct_words[encoded.indices.to_numpy()].tolist()


def segment_topics(table: pa.Table) -> pa.Array:
    """Return the topic of every segment of a table of assigned rows, end to end."""
    return table["segments"].combine_chunks().flatten().field("topic")


def list_column(values: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """Build a list column from values laid end to end, and the length of each row's list."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return pa.LargeListArray.from_arrays(offsets, pa.array(values.ravel()))


def record_lists(rows: np.ndarray, n_rows: int, **fields: np.ndarray) -> pa.Array:
    """Build a column with a list of records for each row. `rows` gives each record's row, in rising order."""
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    offsets = rows.searchsorted(np.arange(n_rows + 1))
    return pa.ListArray.from_arrays(offsets, records)


# Cleaned texts.


def clean_texts(table: pa.Table) -> list[CleanText]:
    """Return each row's text as the models read it. In a project that is not cleaned, that is the stored text."""
    texts = table["text"].to_pylist()
    if "hidden" not in table.column_names:
        return [CleanText(text) for text in texts]
    cleaned = []
    for text, spans in zip(texts, table["hidden"].to_pylist(), strict=True):
        cleaned.append(CleanText(text, [Span(**span) for span in spans]))
    return cleaned


def with_stored_offsets(analysis: Analysis, text: CleanText) -> Analysis:
    """Move the analysis of a clean text onto the stored one. A hidden span goes with the sentence before it."""
    sentence_starts = [0, *text.stored_offsets(analysis.sentence_starts[1:])]
    return Analysis(sentence_starts, analysis.words, text.stored_offsets(analysis.offsets))
