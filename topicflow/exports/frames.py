"""Tables as pandas DataFrames and NumPy matrices.

A result with a row for each row of an input DataFrame gets that frame's index, so that it can be assigned to it. A
`Matrix` is written without making a Python object of each number.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.exports import writing
from topicflow.exports.tables import Rows
from topicflow.readers.document import Document, InputSettings
from topicflow.support.notices import without_notices
from topicflow.support.written import replacing

if TYPE_CHECKING:
    import pandas as pd


def as_frame(table: Rows) -> "pd.DataFrame":
    """Convert a table to a DataFrame, in which ids and offsets stay integers even where some are missing."""
    import pandas as pd

    frame = pd.DataFrame(list(table.rows), columns=table.columns)
    # Left alone, one skipped row would turn every id into a float.
    nullable_types = dict.fromkeys(_integer_columns(set(table.columns)), "Int64")
    return frame.astype(nullable_types)


def _integer_columns(columns: set[str]) -> set[str]:
    """Pick out the columns that hold topic ids or character offsets."""
    integers = {"topic", "theme", "subtopic"}
    # A table with a `score` may list documents, whose metadata can have any of the names below.
    if "score" not in columns:
        is_moves_table = "cause" in columns
        if is_moves_table:
            integers |= {"from", "to"}
        is_search_result = "similarity" in columns and "kind" in columns
        if is_search_result:
            integers |= {"start", "end"}
    return integers & columns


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
            writing.write_file(self.as_rows(), path, format_name, title=title)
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


@dataclass(frozen=True)
class InputIndex:
    """The index of the frame that a project's documents came from, since pandas matches rows by index.

    Attributes:
        labels: The frame's index.
        ids: The id of each row's document, or None for a row that was skipped or replaced.
    """

    labels: "pd.Index"
    ids: list[str | None]

    @classmethod
    def of(cls, data: Any, settings: InputSettings, stored: pa.Table, *, is_all: bool) -> "InputIndex":
        """Find the document of each row of a frame. `stored` has the project's `id`, `text`, `date` and `meta`.

        `is_all` says that the project has no other input, so that unless a row was left out, the order is enough.
        """
        labels = index_of(data)
        assert labels is not None
        if is_all and len(stored) == len(labels):
            return cls(labels, stored["id"].to_pylist())
        try:
            documents = _read_again(data, settings)
        except InputError:
            documents = {}  # A refresh also knows the project's earlier columns and order of dates.
        ids = _stored_ids(documents, stored)
        return cls(labels, [ids.get(row) for row in range(len(labels))])

    def after(self, earlier: "InputIndex | None", document_ids: Collection[str]) -> "InputIndex":
        """Return the index of a project that was refreshed with this frame, and now has these documents.

        Where two frames give one label to different documents, no label is kept: it would be wrong for one of them.
        """
        if earlier is None or set(self.ids).issuperset(document_ids):
            return self
        labels = earlier.labels.append(self.labels)
        ids = [*earlier.ids, *self.ids]
        row_of_pair = {pair: row for row, pair in enumerate(zip(labels, ids, strict=True))}
        rows = sorted(row_of_pair.values())
        known = [ids[row] for row in rows if ids[row] is not None]
        if not labels.take(rows).is_unique or len(set(known)) < len(known):
            rows = []
        return InputIndex(labels.take(rows), [ids[row] for row in rows])

    def applied_to(self, result: "pd.DataFrame") -> "pd.DataFrame":
        """Label a table that has one row for each `id`. A document that is not the frame's is labelled by its id."""
        import pandas as pd

        row_of_id = {document_id: row for row, document_id in enumerate(self.ids)}
        is_from_frame = result["id"].isin(list(row_of_id))
        rows = [row_of_id[document_id] for document_id in result["id"][is_from_frame]]
        labelled = _labelled(result[is_from_frame], self.labels, rows)
        if is_from_frame.all():
            return labelled
        others = result[~is_from_frame].set_axis(result["id"][~is_from_frame].tolist())
        return pd.concat([labelled.set_axis(labelled.index.to_flat_index()), others]) if len(labelled) else others


def with_input_index(result: "pd.DataFrame", data: Any, settings: InputSettings) -> "pd.DataFrame":
    """Copy the pandas index of `data`, if it has one, to a result that has a row for each of its documents."""
    labels = index_of(data)
    if labels is None:
        return result
    if len(result) == len(labels):
        return _labelled(result, labels, list(range(len(labels))))
    return _labelled(result, labels, list(_read_again(data, settings)))


def index_of(data: Any) -> "pd.Index | None":
    """Return the index of a DataFrame, a Series or a list of DataFrames, and None for any other input."""
    # A caller with a frame has loaded pandas, and no other should wait for it.
    pd = sys.modules.get("pandas")
    if pd is None:
        return None
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.index
    if isinstance(data, list | tuple) and data and all(isinstance(item, pd.DataFrame) for item in data):
        return data[0].index.append([frame.index for frame in data[1:]])
    return None


def _read_again(data: Any, settings: InputSettings) -> dict[int, Document]:
    """Return the document of each of a frame's rows that is not skipped, by the row's position."""
    from topicflow.readers.sources import read_objects

    with without_notices():
        # A place in a Python object is "row 3" or "item 3".
        return {int(document.place.split()[-1]): document for document in read_objects(data, settings, None)}


def _stored_ids(documents: dict[int, Document], stored: pa.Table) -> dict[int, str]:
    """Match a frame's documents with the stored rows that are the same, latest first. Those have the project's ids."""
    ids_of_values: dict[tuple, dict[str, None]] = defaultdict(dict)
    for row in stored.to_pylist():
        metadata = json.dumps(json.loads(row["meta"]), sort_keys=True)
        ids_of_values[row["text"], row["date"], metadata][row["id"]] = None
    ids = {}
    for position, document in reversed(documents.items()):
        same = ids_of_values[document.text, document.date, json.dumps(document.meta, sort_keys=True)]
        if document.id_is_derived and same:
            ids[position] = same.popitem()[0]
        elif document.id in same:
            del same[document.id]
            ids[position] = document.id
    return ids


def _labelled(result: "pd.DataFrame", labels: "pd.Index", rows: list[int]) -> "pd.DataFrame":
    """Give each row of a result the label of its input row, whose position is in `rows`."""
    if labels.nlevels == 1 and labels.name in result.columns:
        labels = labels.rename(None)  # pandas cannot group or merge by a name that is both an index and a column.
    if labels.is_unique and len(rows) < len(labels):
        return result.set_axis(labels.take(rows))
    # pandas matches repeated labels only if the two indexes are the same, so a row with no result stays, as nulls.
    return result.set_axis(rows).reindex(range(len(labels))).set_axis(labels)
