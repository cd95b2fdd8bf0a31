"""Metadata columns as Arrow arrays, to filter and sort by. A cell is a list of texts, since it may hold tags."""

import json
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.outputs.trends import groups_of

CELLS = pa.list_(pa.large_string())


def read_cells(metadata: list[str]) -> dict[str, pa.Array]:
    """Turn each row's JSON object into an array of cells for each column."""
    columns: dict[str, list[list[str] | None]] = defaultdict(lambda: [None] * len(metadata))
    for row, meta in enumerate(metadata):
        for name, value in json.loads(meta).items():
            columns[name][row] = list(filter(None, groups_of(value))) or None
    return {name: pa.array(cells, CELLS) for name, cells in columns.items()}


@dataclass(frozen=True)
class Column:
    """One metadata column of a whole version."""

    cells: pa.Array

    def has(self, value: str) -> np.ndarray:
        """Return whether each row holds a value."""
        rows = self.cells.value_parent_indices().filter(pc.equal(self.cells.flatten(), value))
        matches = np.zeros(len(self.cells), bool)
        matches[rows.to_numpy()] = True
        return matches

    def sort_keys(self) -> pa.Array:
        """Return each row's first value: as a number if all are numbers, so that 2 comes before 10."""
        firsts = pc.list_element(self.cells, 0)
        try:
            return firsts.cast(pa.float64())
        except pa.ArrowInvalid:
            return pc.utf8_lower(firsts)
