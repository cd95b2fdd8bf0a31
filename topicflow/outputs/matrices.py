"""Tables that are one large array of numbers, and writing them without a Python object for each number."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.outputs import exports
from topicflow.outputs.tables import Rows
from topicflow.written import replacing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Matrix:
    """An array with named rows and columns.

    Attributes:
        label: The heading of the column that names the rows.
        row_names: The rows' names.
        column_names: The columns' names.
        values: Single-precision numbers, of shape (rows, columns).
        array_columns: Which columns of the bare array hold `values`, if not all. An array has no headings, so there a
            topic's column is its id, and the other columns are zeros.
    """

    label: str
    row_names: list[str]
    column_names: list[str]
    values: np.ndarray
    array_columns: list[bool] | None = None

    def as_frame(self) -> "pd.DataFrame":
        """Return a DataFrame whose first column names the rows."""
        import pandas as pd

        frame = pd.DataFrame(self.values, columns=self.column_names)
        frame.insert(0, self.label, self.row_names)
        return frame

    def as_rows(self) -> Rows:
        """Return a table whose rows are made as they are read."""
        return Rows([self.label, *self.column_names], self._rows())

    def write(self, path: Path, format_name: str, *, title: str) -> None:
        """Write a file, which is replaced in one atomic step. One in NumPy's format holds only the numbers."""
        if format_name not in ("npy", "parquet"):
            exports.write_file(self.as_rows(), path, format_name, title=title)
            return
        with replacing(path) as target, target.open("wb") as file:
            if format_name == "npy":
                np.save(file, self._as_array(), allow_pickle=False)
            else:
                pq.write_table(pa.table([self.row_names, *self.values.T], [self.label, *self.column_names]), file)

    def _as_array(self) -> np.ndarray:
        if self.array_columns is None or all(self.array_columns):
            return self.values
        array = np.zeros((len(self.values), len(self.array_columns)), self.values.dtype)
        array[:, self.array_columns] = self.values
        return array

    def _rows(self) -> Iterator[dict]:
        for name, values in zip(self.row_names, self.values, strict=True):
            # By way of text, so that 0.1 in single precision is not written as 0.10000000149011612.
            numbers = map(float, values.astype(str).tolist())
            yield {self.label: name, **dict(zip(self.column_names, numbers, strict=True))}
