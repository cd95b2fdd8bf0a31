"""Choosing which of a workbook's sheets, or a database's tables, to read."""

from pathlib import Path
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.notices import notify
from topicflow.readers.columns import column_key
from topicflow.readers.document import InputSettings


def choose_tables(path: Path, kind: str, headers: dict[str, list[Any]], settings: InputSettings) -> list[str]:
    """Return the names of the tables to read: those in `input.table`, or else the one that has the text column.

    `headers` maps each table to the cells that may name its columns. `kind` is "sheet" or "table", for messages.
    """
    if settings.table == "*":
        return list(headers)
    if settings.table:
        for name in headers:
            if column_key(name) == column_key(settings.table):
                return [name]
        raise InputError(f"{path}: there is no {kind} {settings.table!r} with rows. {suggest(settings.table, headers)}")
    if len(headers) <= 1:
        return list(headers)
    return [_table_with_text_columns(path, kind, headers, settings.text or ["text"])]


def _table_with_text_columns(path: Path, kind: str, headers: dict[str, list[Any]], text_columns: list[str]) -> str:
    """Announce and return the one table that has all the text columns. Raise InputError if none or several have."""
    text_keys = {column_key(name) for name in text_columns}
    candidates = []
    for name, cells in headers.items():
        if text_keys.issubset(column_key(cell) for cell in cells):
            candidates.append(name)
    if len(candidates) != 1:
        raise InputError(
            f"{path}: the text could be in the {kind} {' or '.join(map(repr, candidates or headers))}. "
            "Name one with --set input.table=NAME, or read all with --set input.table='*'."
        )
    notify(f"{path}: reading the {kind} {candidates[0]!r}, the one with the text column. input.table names another.")
    return candidates[0]
