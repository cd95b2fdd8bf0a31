"""Reading Parquet files, and other tables that are in Arrow's form."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.readers.columns import distinct_column_names
from topicflow.readers.compression import open_seekable
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.limits import check_unpacked_size

# Rows are turned into Python objects this many at a time, which trades speed against memory.
_BATCH_ROWS = 4096

# pandas saves an unnamed index under this name. It is not the user's data.
_PANDAS_INDEX = "__index_level_0__"

# Stands for a value that Python cannot hold, such as a time after the year 9999.
_OUT_OF_RANGE = object()


def read_parquet(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of a Parquet file."""
    try:
        with open_seekable(path) as file:
            check_parquet_size(path, file)
            # Spark's times would wrap round after the year 2262 if they were read in nanoseconds.
            table = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
            yield from arrow_records(table.iter_batches(_BATCH_ROWS))
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Export it again.") from None


def arrow_records(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
    """Yield a record for each row of a table's batches."""
    numbers = count(1)
    for batch in batches:
        names = distinct_column_names(batch.schema.names)
        for row in zip(*map(_python_values, batch.columns), strict=True):
            fields = dict(zip(names, row, strict=True))
            fields.pop(_PANDAS_INDEX, None)
            faults = {}
            for name, value in fields.items():
                if value is _OUT_OF_RANGE:
                    fields[name] = None
                    faults[name] = f"{name!r} is out of range. Give a date in the years 1 to 9999, or none."
            yield Record(f"row {next(numbers)}", fields, faults)


def _python_values(column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        return [_python_value(cell) for cell in column]


def _python_value(cell: pa.Scalar) -> Any:
    """Convert one cell. The end of 9999, with which databases mean "never", may be in range only in UTC."""
    try:
        return cell.as_py()
    except (OverflowError, ValueError):
        if pa.types.is_timestamp(cell.type) and cell.type.tz not in (None, "UTC"):
            return _python_value(cell.cast(pa.timestamp(cell.type.unit, "UTC")))
        return _OUT_OF_RANGE


def check_parquet_size(path: Path, file: IO[bytes]) -> None:
    """Raise InputError if the file's values, with every repeat written out, would be past the limit."""
    packed_bytes = path.stat().st_size
    metadata = pq.read_metadata(file)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_unpacked_size(path, sum(group.total_byte_size for group in groups), packed_bytes)

    # The sizes that the file declares count a repeated text once. Left as a dictionary, it can be measured safely.
    unpacked_bytes = 0
    for index, group in enumerate(groups):
        chunks = [group.column(position) for position in range(group.num_columns)]
        coded_columns = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
        table = pq.ParquetFile(file, metadata=metadata, read_dictionary=coded_columns)
        for batch in table.iter_batches(_BATCH_ROWS, row_groups=[index]):
            unpacked_bytes += batch.num_rows + sum(_unpacked_size(column) for column in batch.columns)
            check_unpacked_size(path, unpacked_bytes, packed_bytes)


def _unpacked_size(array: pa.Array) -> int:
    """Return the bytes that an array would take without its dictionaries."""
    import pyarrow.compute as pc

    if isinstance(array, pa.DictionaryArray) and array.dictionary.type in (pa.string(), pa.binary()):
        lengths = pc.binary_length(array.dictionary).take(array.indices)
        return pc.sum(lengths).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(_unpacked_size(field) for field in array.flatten())
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _unpacked_size(array.values)
    return array.nbytes
