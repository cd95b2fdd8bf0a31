"""Reading the columns that a partitioned table keeps in its folders' names, as in `date=2024-03-04/part-0.parquet`."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from topicflow.readers.document import Record
from topicflow.readers.values import is_filled

_PARTITION_FOLDER = re.compile(r"(?P<column>[^=]+)=(?P<value>[^=]*)")

# Hive, Spark and Arrow write this for a missing value.
_MISSING_VALUE = "__HIVE_DEFAULT_PARTITION__"


def with_partition_columns(path: Path, records: Iterator[Record]) -> Iterator[Record]:
    """Yield a file's records with the columns that its folders name. A column in the file itself wins."""
    values = _partition_values(path)
    for record in records:
        if values and any(is_filled(cell) for cell in record.fields.values()):
            yield record._replace(fields=values | record.fields)
        else:
            yield record


def _partition_values(path: Path) -> dict[str, str | None]:
    """Return the column and value of each `column=value` folder that lies directly above a file."""
    values: dict[str, str | None] = {}
    # A copy of an archive's member prints as its place in the archive.
    for folder in Path(str(path)).absolute().parents:
        match = _PARTITION_FOLDER.fullmatch(folder.name)
        if not match:
            break
        value = unquote(match["value"])
        values[unquote(match["column"])] = None if value == _MISSING_VALUE else value
    return values
