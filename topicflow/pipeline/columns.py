"""Reading and writing a shard's nested Arrow columns as plain lists and arrays, and its texts as clean text."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.cleaning.spans import CleanText, Span
from topicflow.text.analyzer import Analysis

INTEGER_LISTS = pa.list_(pa.int32())

SPAN_LISTS = pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "kind": pa.string(), "stand_in": pa.string()}))


def with_columns(table: pa.Table, added: pa.Table) -> pa.Table:
    """Return a table with the columns of another, which has the same rows, after its own."""
    return pa.table([*table.columns, *added.columns], names=[*table.column_names, *added.column_names])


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
