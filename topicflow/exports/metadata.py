"""Metadata by column, dictionary-encoded, so that work on a column is done once for each distinct value."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

# Only this many rows are held as Python objects at a time.
_BATCH_ROWS = 250

# Values of other types are no sure keys of a dict: a list has no hash, and True and 1.0 both equal 1.
_KEY_TYPES = {str, int, type(None)}


@dataclass(frozen=True)
class Cells:
    """One column: its distinct values, of which the first is None, and each row's position among those."""

    values: list[Any]
    codes: np.ndarray


def read_columns(metadata: Iterable[pa.Scalar]) -> dict[str, Cells]:
    """Return the columns of some rows' metadata, which is JSON. Columns and values are in order of first appearance."""
    numbering: dict[str, dict[Any, int]] = {}
    codes: dict[str, list[np.ndarray]] = {}
    n_rows = 0
    for rows in parsed_batches(metadata):
        columns = _transposed(rows)
        for name in columns:
            if name not in numbering:
                numbering[name] = defaultdict(count(1).__next__, {None: 0})
                codes[name] = [np.zeros(n_rows, np.int32)]
        for name, number_of in numbering.items():
            keys = _as_keys(columns.get(name) or [None] * len(rows))
            codes[name].append(np.fromiter(map(number_of.__getitem__, keys), np.int32))
        n_rows += len(rows)
    return {
        name: Cells([json.loads(*key) if type(key) is tuple else key for key in keys], np.concatenate(codes[name]))
        for name, keys in numbering.items()
    }


def parsed_batches(metadata: Iterable[pa.Scalar]) -> Iterator[list[dict[str, Any]]]:
    """Parse rows' metadata a batch at a time. Pydantic's parser is twice as fast as `json` on names that repeat."""
    rows = iter(metadata)
    while batch := [row.as_py() for row in islice(rows, _BATCH_ROWS)]:
        yield from_json(f"[{','.join(batch)}]", cache_strings="keys")


def _transposed(rows: list[dict[str, Any]]) -> dict[str, Sequence[Any]]:
    """Return each column's values in these rows, with None where a row lacks it."""
    names = list(rows[0])
    if all(list(row) == names for row in rows):
        return dict(zip(names, zip(*map(dict.values, rows), strict=True), strict=True))
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain.from_iterable(rows))}


def _as_keys(values: Sequence[Any]) -> Sequence[Any]:
    """Return values as keys of a dict. One of an awkward type becomes a tuple of its JSON."""
    if _KEY_TYPES.issuperset(map(type, values)):
        return values
    return [value if type(value) in _KEY_TYPES else (json.dumps(value),) for value in values]
