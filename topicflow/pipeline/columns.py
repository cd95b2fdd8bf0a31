"""Reading and writing a shard's nested Arrow columns as plain lists and arrays."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def flat(table: pa.Table, name: str) -> np.ndarray:
    """A list column's values, end to end."""
    return table[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)


def flattened(table: pa.Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A list column's values, and the row of each."""
    return flat(table, name), np.repeat(np.arange(len(table)), _lengths(table, name))


def arrays_of(table: pa.Table, name: str) -> list[np.ndarray]:
    """A list column as one array per row, without copying."""
    values = flat(table, name)
    return [values[start:end] for start, end in pairwise([0, *np.cumsum(_lengths(table, name)).tolist()])]


def flat_words(table: pa.Table) -> list[str]:
    """Equal words share one string, which takes a seventh of the memory."""
    encoded = table["words"].combine_chunks().flatten().dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()].tolist()


def list_column(values: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), pa.array(values.ravel()))


def record_lists(rows: np.ndarray, n_rows: int, **fields: np.ndarray) -> pa.Array:
    """A list of records for each row. `rows` says whose each record is, in rising order."""
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.ListArray.from_arrays(rows.searchsorted(np.arange(n_rows + 1)), records)


def _lengths(table: pa.Table, name: str) -> np.ndarray:
    return pc.list_value_length(table[name]).to_numpy().astype(np.int64)
