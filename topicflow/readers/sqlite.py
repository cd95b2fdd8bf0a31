"""A table or view of an SQLite file, which is opened read-only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import choose_tables, column_names

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"


def read_sqlite(path: Path, settings: InputSettings) -> Iterator[Record]:
    try:
        with closing(sqlite3.connect(f"{Path(os.fspath(path)).resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            tables = {
                name: [column for (column,) in database.execute("SELECT name FROM pragma_table_info(?)", [name])]
                for (name,) in database.execute(_TABLES).fetchall()
            }
            for name in choose_tables(path, "table", tables, settings):
                rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                columns = column_names(column[0] for column in rows.description)
                for number, row in enumerate(rows, 1):
                    yield Record(f"table {name!r}, row {number}", dict(zip(columns, row, strict=True)))
    except sqlite3.Error as error:
        raise InputError(f"{path}: not a readable SQLite file ({error}). Check it, or export it as CSV.") from None
