"""Reading the documents in Python objects: lists, Series, and the frames of pandas, polars and Arrow."""

import os
from collections.abc import Iterable, Iterator, Set, Sized
from itertools import chain
from typing import Any

import pyarrow as pa

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.columns import distinct_column_names
from topicflow.readers.document import Document, InputSettings, Record
from topicflow.readers.finding import as_paths
from topicflow.readers.layouts import LayoutMemory
from topicflow.readers.parquet import arrow_records
from topicflow.readers.records import documents_from_records
from topicflow.readers.rejects import BadRow


def with_paths_listed(data: Any) -> Any:
    """Return paths in a list, whatever holds them, such as `Path.glob`'s iterator. Other input keeps its items.

    An iterator is used up, so a caller must go on with what is returned.
    """
    if isinstance(data, list | tuple | dict) or not isinstance(data, Iterable) or _is_frame(data):
        return data
    items = iter(data)
    for first in items:
        if isinstance(first, os.PathLike):
            return sorted(data, key=str) if isinstance(data, Set) else [first, *items]
        # Some iterables that are not iterators can also be read only once.
        return data if isinstance(data, Sized) else chain([first], items)
    return data


def read_objects(data: Any, settings: InputSettings, memory: LayoutMemory | None) -> Iterator[Document]:
    """Return a document for each row of a frame or of a frame's chunks, or for each item of any other iterable."""
    if _is_frame(data):
        return _read_frames([data], settings, memory)
    if not isinstance(data, Iterable) or isinstance(data, dict | bytes):
        raise InputError(
            f"Cannot read a {type(data).__name__}. Give paths, a list of texts or records, or a DataFrame."
        )
    items = data.to_pylist() if isinstance(data, pa.Array | pa.ChunkedArray) else list(data)
    if items and all(_is_frame(item) for item in items):
        return _read_frames(items, settings, memory)

    if not any(isinstance(item, dict) for item in items):
        settings = InputSettings(bad_rows=settings.bad_rows)  # Bare texts have no columns to choose from.
        memory = None
    if as_paths(items):
        notify(f"{items[0]!r:.60} and the other items are read as texts. To read files, give their paths in a list.")
    records = (_item_record(index, item) for index, item in enumerate(items))
    return documents_from_records("list", records, settings, memory, keep_empty=True)


def _is_frame(data: Any) -> bool:
    """Recognise a table of pandas, or of any library that can hand it to Arrow, without importing the library."""
    kind = type(data)
    has_columns = hasattr(kind, "schema") or hasattr(kind, "columns")
    return hasattr(kind, "itertuples") or (has_columns and hasattr(kind, "__arrow_c_stream__"))


def _read_frames(frames: list[Any], settings: InputSettings, memory: LayoutMemory | None) -> Iterator[Document]:
    """Return the documents of frames that are one table, so that their rows are numbered through."""
    unnumbered = chain.from_iterable(_frame_records(frame) for frame in frames)
    records = (record._replace(place=f"row {number}") for number, record in enumerate(unnumbered))
    return documents_from_records("DataFrame", records, settings, memory, keep_empty=True)


def _frame_records(frame: Any) -> Iterator[Record]:
    """Yield a record for each row of a frame. A named index counts as a column."""
    if not hasattr(type(frame), "itertuples"):
        yield from arrow_records(pa.RecordBatchReader.from_stream(frame))
        return
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = distinct_column_names(frame.columns)
    for row in frame.itertuples(index=False, name=None):
        yield Record("", dict(zip(names, row, strict=True)))


def _item_record(index: int, item: Any) -> Record:
    """Make a record of a dict, or of a single value, which is read as a frame's cell would be."""
    place = f"item {index}"
    if isinstance(item, dict):
        return Record(place, {str(key): value for key, value in item.items()})
    if not _is_cell(item):
        reason = f'found {type(item).__name__} {item!r:.40}. Give a text, or a record with a "text".'
        raise BadRow("list", place, reason)
    return Record(place, {"text": item})


def _is_cell(item: Any) -> bool:
    """Tell whether an item is a text, a number, a date or a missing value."""
    if item is None or isinstance(item, str):
        return True
    from pandas.api.types import is_scalar

    return is_scalar(item)
