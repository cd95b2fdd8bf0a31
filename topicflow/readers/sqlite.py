"""Reading the tables and views of an SQLite file, which is opened read-only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from topicflow.errors import InputError
from topicflow.readers.columns import distinct_column_names
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.tables import choose_tables

# The user's tables and views. Those whose names start with "sqlite_" are SQLite's own.
_LIST_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"


def read_sqlite(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of the database's chosen tables."""
    # A temporary copy prints as its label, and os.fspath gives its real location.
    uri = Path(os.fspath(path)).resolve().as_uri()
    try:
        with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as database:
            # The file may be a stranger's, so its views must not call functions that have side effects.
            database.execute("PRAGMA trusted_schema = OFF")
            for table in choose_tables(path, "table", _columns_by_table(database), settings):
                yield from _table_records(database, table)
    except sqlite3.Error as error:
        raise InputError(f"{path}: not a readable SQLite file ({error}). Check it, or export it as CSV.") from None


def _columns_by_table(database: sqlite3.Connection) -> dict[str, list[str]]:
    """Map each table and view to the names of its columns."""
    columns = {}
    for (table,) in database.execute(_LIST_TABLES).fetchall():
        rows = database.execute("SELECT name FROM pragma_table_info(?)", [table])
        columns[table] = [name for (name,) in rows]
    return columns


def _table_records(database: sqlite3.Connection, table: str) -> Iterator[Record]:
    """Yield a record for each row of one table."""
    # A table's name cannot be a query parameter, so it is quoted.
    escaped_name = table.replace('"', '""')
    rows = database.execute(f'SELECT * FROM "{escaped_name}"')
    names = distinct_column_names(column[0] for column in rows.description)
    for number, row in enumerate(rows, 1):
        yield Record(f"table {table!r}, row {number}", dict(zip(names, row, strict=True)))
