"""Reading Parquet files."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.readers.compression import open_seekable
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.limits import check_unpacked_size

# Rows are turned into Python objects this many at a time, which trades speed against memory.
_BATCH_ROWS = 4096

# pandas saves an unnamed index under this name. It is not the user's data.
_PANDAS_INDEX = "__index_level_0__"


def read_parquet(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of a Parquet file."""
    try:
        with open_seekable(path) as file:
            table = pq.ParquetFile(file)
            row_groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
            unpacked_bytes = sum(group.total_byte_size for group in row_groups)
            check_unpacked_size(path, unpacked_bytes, path.stat().st_size)

            rows = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(_BATCH_ROWS))
            for number, row in enumerate(rows, 1):
                row.pop(_PANDAS_INDEX, None)
                yield Record(f"row {number}", row)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Export it again.") from None
