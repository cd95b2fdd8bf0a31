"""Reading a Delta Lake table, and recognising other tables whose log says which of their rows are current."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from topicflow.errors import InputError
from topicflow.readers.document import WHOLE_FILE, Record
from topicflow.readers.parquet import arrow_records, check_parquet_size
from topicflow.readers.rejects import BadRow

DELTA = "Delta"

# What each kind of table keeps in its folder. Its data files also hold rows that were deleted or overwritten.
_LOGS = {
    "_delta_log": DELTA,
    "metadata/v[0-9]*.metadata.json*": "Iceberg",
    "metadata/[0-9][0-9][0-9][0-9][0-9]-*.metadata.json*": "Iceberg",
    ".hoodie": "Hudi",
    "manifest/manifest-list-*": "Paimon",
}


def table_kind(folder: Path) -> str | None:
    """Name the kind of table that a folder is, or return None for an ordinary folder."""
    return next((kind for pattern, kind in _LOGS.items() if any(folder.glob(pattern))), None)


def tables_among(paths: Iterable[PurePath]) -> dict[PurePath, str]:
    """Map the folder of each table in an archive to its kind, given the paths of the archive's members."""
    tables = {}
    for place in {place for path in paths for place in (path, *path.parents)}:
        for pattern, kind in _LOGS.items():
            if place.match(pattern):
                tables[place.parents[pattern.count("/")]] = kind
    return tables


def unread_table_message(kind: str) -> str:
    """Say why a table of a kind that has no reader is refused."""
    return f"this is a table in {kind} format, whose files also hold its deleted rows. Export its rows as Parquet."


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
        yield from arrow_records(_batches(folder, table))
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
        check_parquet_size(path, file)


def _batches(folder: Path, table: Any) -> Iterator[pa.RecordBatch]:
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
