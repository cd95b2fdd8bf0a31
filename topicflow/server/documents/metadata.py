"""Metadata columns as Arrow arrays, to filter and sort by. A cell is a list of texts, since it may hold tags."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.readers.values import as_text

CELLS = pa.list_(pa.large_string())


def as_texts(value: Any) -> list[str]:
    """Return a metadata value as it is shown: one text, one for each tag of a list, or none for a blank."""
    tags = value if isinstance(value, list) else [value]
    texts = (json.dumps(tag, ensure_ascii=False) if isinstance(tag, dict) else as_text(tag) for tag in tags)
    return [text for text in texts if text.strip()]


def read_cells(metadata: list[str]) -> dict[str, pa.Array]:
    """Turn each row's JSON object into an array of cells for each column."""
    columns: dict[str, list[list[str] | None]] = defaultdict(lambda: [None] * len(metadata))
    for row, meta in enumerate(metadata):
        for name, value in json.loads(meta).items():
            columns[name][row] = as_texts(value) or None
    return {name: pa.array(cells, CELLS) for name, cells in columns.items()}


@dataclass(frozen=True)
class Column:
    """One metadata column of a whole version."""

    cells: pa.Array

    def has(self, value: str) -> np.ndarray:
        """Return whether each row holds a value. The value "" stands for a blank."""
        if not value:
            return self.cells.is_null().to_numpy(zero_copy_only=False)
        matches = np.zeros(len(self.cells), bool)
        matches[self._rows.filter(pc.equal(self._values, value)).to_numpy()] = True
        return matches

    def commonest(self, is_counted: np.ndarray, containing: str, limit: int) -> list[dict]:
        """Return the commonest values that contain a text, each with its count among some rows."""
        values = self._values.filter(is_counted[self._rows.to_numpy()])
        counts = pa.Table.from_struct_array(values.value_counts()).rename_columns(["value", "count"])
        if containing:
            counts = counts.filter(pc.match_substring(counts["value"], containing, ignore_case=True))
        return counts.sort_by([("count", "descending"), ("value", "ascending")]).slice(0, limit).to_pylist()

    def sort_keys(self) -> pa.Array:
        """Return each row's first value: as a number if all are numbers, so that 2 comes before 10."""
        firsts = pc.list_element(self.cells, 0)
        try:
            return firsts.cast(pa.float64())
        except pa.ArrowInvalid:
            return pc.utf8_lower(firsts)

    @cached_property
    def _values(self) -> pa.Array:
        return self.cells.flatten()

    @cached_property
    def _rows(self) -> pa.Array:
        """The row of each of `_values`."""
        return self.cells.value_parent_indices()
