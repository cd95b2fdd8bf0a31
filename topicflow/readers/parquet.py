"""Read Parquet files, Arrow tables and Delta Lake tables.

Iceberg, Hudi and Paimon tables are recognised and refused, since only their log says which rows are current.
"""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import InputError
from topicflow.readers.columns import distinct_column_names
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.opening import check_unpacked_size, open_seekable
from topicflow.readers.rejects import BadRow

# Rows are turned into Python objects this many at a time, which trades speed against memory.
_BATCH_ROWS = 4096

# pandas saves an unnamed index under this name. It is not the user's data.
_PANDAS_INDEX = "__index_level_0__"

# Stands for a value that Python cannot hold, such as a time after the year 9999.
_OUT_OF_RANGE = object()

DELTA = "Delta"

# What each kind of table keeps in its folder. Its data files also hold rows that were deleted or overwritten.
_TABLE_LOGS = {
    "_delta_log": DELTA,
    "metadata/v[0-9]*.metadata.json*": "Iceberg",
    "metadata/[0-9][0-9][0-9][0-9][0-9]-*.metadata.json*": "Iceberg",
    ".hoodie": "Hudi",
    "manifest/manifest-list-*": "Paimon",
}


def read_parquet(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of a Parquet file."""
    try:
        with open_seekable(path) as file:
            _check_parquet_size(path, file)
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


def _check_parquet_size(path: Path, file: IO[bytes]) -> None:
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


def read_delta(folder: Path) -> Iterator[Record]:
    """Yield a record for each row of a Delta table's newest version."""
    if find_spec("deltalake") is None:
        reason = "reading a Delta table needs deltalake. Install it with pip install 'topicflow[delta]'."
        raise BadRow(folder, WHOLE_FILE, reason)
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(folder.resolve())
        for uri in table.file_uris():
            _check_data_file(folder, uri)
        yield from arrow_records(_delta_batches(folder, table))
    except (DeltaError, pa.ArrowException, OSError) as error:
        raise InputError(f"{folder}: not a readable Delta table ({error!s:.200}). Export it as Parquet.") from None


def _check_data_file(folder: Path, uri: str) -> None:
    """Raise InputError if a file that the log names is past the size limit, or is not among the table's own."""
    path = Path(uri)
    if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{folder}: its log names {uri!r:.200}, which is not in its folder. Copy the whole table, or export it."
        )
    with path.open("rb") as file:
        _check_parquet_size(path, file)


def _delta_batches(folder: Path, table: Any) -> Iterator[pa.RecordBatch]:
    """Yield the current rows, those of the oldest file first where the table allows it."""
    from deltalake.exceptions import DeltaProtocolError
    from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

    try:
        dataset = table.to_pyarrow_dataset(filesystem=SubTreeFileSystem(str(folder.resolve()), LocalFileSystem()))
    except DeltaProtocolError:
        # Only this engine applies deletion vectors and renamed columns. It keeps no order.
        yield from pa.RecordBatchReader.from_stream(table.scan())
        return
    # The log is replayed from its end.
    for fragment in reversed(list(dataset.get_fragments())):
        yield from fragment.to_batches(schema=dataset.schema)


def table_kind(folder: Path) -> str | None:
    """Return the table format of a folder, such as "Delta" or "Iceberg", or None for an ordinary folder."""
    return next((kind for pattern, kind in _TABLE_LOGS.items() if any(folder.glob(pattern))), None)


def tables_among(paths: Iterable[PurePath]) -> dict[PurePath, str]:
    """Map the folder of each table in an archive to its kind, given the paths of the archive's members."""
    tables = {}
    for place in {place for path in paths for place in (path, *path.parents)}:
        for pattern, kind in _TABLE_LOGS.items():
            if place.match(pattern):
                tables[place.parents[pattern.count("/")]] = kind
    return tables


def unread_table_message(kind: str) -> str:
    """Say why a table of a kind that has no reader is refused."""
    return f"this is a table in {kind} format, whose files also hold its deleted rows. Export its rows as Parquet."
