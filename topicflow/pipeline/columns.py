"""Reading a shard's nested Arrow columns as plain lists and arrays."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def arrays_of(table: pa.Table, name: str) -> list[np.ndarray]:
    """A list column as one array per row, without copying."""
    return np.split(_flat(table, name).to_numpy(zero_copy_only=False), _ends(table, name)[1:-1])


def word_lists(table: pa.Table) -> list[list[str]]:
    """Equal words share one string, which takes a seventh of the memory."""
    encoded = _flat(table, "words").dictionary_encode()
    words = np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()]
    return [words[start:end].tolist() for start, end in pairwise(_ends(table, "words"))]


def list_column(values: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), pa.array(values.ravel()))


def _flat(table: pa.Table, name: str) -> pa.Array:
    return table[name].combine_chunks().flatten()


def _ends(table: pa.Table, name: str) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(pc.list_value_length(table[name]).to_numpy(), dtype=np.int64)])
