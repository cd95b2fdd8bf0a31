"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.readers.decoding import open_bytes
from topicflow.readers.document import InputSettings, Record


def read_parquet(path: Path, settings: InputSettings) -> Iterator[Record]:
    try:
        with open_bytes(path) as file:
            rows = (row for batch in pq.ParquetFile(file).iter_batches(4096) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                row.pop("__index_level_0__", None)  # pandas' unnamed index is not the user's data.
                yield Record(f"row {number}", row)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Export it again.") from None
