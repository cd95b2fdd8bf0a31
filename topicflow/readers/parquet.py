"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.readers.decoding import open_seekable
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.limits import check_unpacked


def read_parquet(path: Path, settings: InputSettings) -> Iterator[Record]:
    try:
        with open_seekable(path) as file:
            table = pq.ParquetFile(file)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_unpacked(path, sum(group.total_byte_size for group in groups), path.stat().st_size)
            rows = (row for batch in table.iter_batches(4096) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                row.pop("__index_level_0__", None)  # pandas' unnamed index is not the user's data.
                yield Record(f"row {number}", row)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Export it again.") from None
