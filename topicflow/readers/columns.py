"""Naming a table's columns, and choosing those that hold the text, the id and the date."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.text_column import detect_text_column
from topicflow.readers.usual_columns import find_date_column, find_id_column
from topicflow.readers.values import is_filled


@dataclass(frozen=True)
class Columns:
    """The columns that hold a source's text, id and date, and those of them that are metadata as well.

    A name is empty, or `text` is, if the source's first records have no such column.
    """

    text: list[str]
    id: str
    date: str
    keep: list[str]

    @cached_property
    def text_keys(self) -> list[str]:
        """The `column_key` of each text column."""
        return [column_key(name) for name in self.text or ["text"]]

    @cached_property
    def id_key(self) -> str:
        """The `column_key` of the id column."""
        return column_key(self.id or "id")

    @cached_property
    def date_key(self) -> str:
        """The `column_key` of the date column."""
        return column_key(self.date or "date")

    @cached_property
    def kept_keys(self) -> set[str]:
        """The `column_key` of each chosen column that is metadata as well."""
        return {column_key(name) for name in self.keep}


def column_key(name: object) -> str:
    """Return a column name in the form in which it is compared: case-folded, with its spaces normalised."""
    composed = unicodedata.normalize("NFC", str(name))
    return " ".join(composed.split()).casefold()


def distinct_column_names(header: Iterable[Any]) -> list[str]:
    """Name each column of a header row, numbering blank and repeated names so that no column hides another."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).split()) if is_filled(cell) else f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def choose_columns(source: str, sample: Sequence[Record], settings: InputSettings) -> Columns:
    """Choose the text, id and date columns from the settings, or else from a sample of the source's records."""
    names_by_key = {}
    for record in sample:
        for name in record.fields:
            names_by_key[column_key(name)] = name
    _check_named_columns_exist(source, names_by_key, settings)

    id_name = settings.id or names_by_key.get("id", "")
    date_name = settings.date or names_by_key.get("date", "")
    if settings.text or any(isinstance(record.fields.get("units"), list) for record in sample):
        text_names = settings.text
    elif "text" in names_by_key:
        text_names = [names_by_key["text"]]
    else:
        text_names = [detect_text_column(source, sample, _other_names(names_by_key, [id_name, date_name]))]

    keep = list(settings.keep)
    if not settings.has_first_rules:
        unused = _other_names(names_by_key, [*text_names, id_name, date_name])
        if not id_name and settings.id is None:
            id_name = find_id_column(source, sample, unused)
            keep.append(id_name)
        if not date_name and settings.date is None:
            date_name = find_date_column(source, sample, unused, settings)
            keep.append(date_name)
    return Columns(text_names, id_name, date_name, [name for name in keep if name])


def _other_names(names_by_key: dict[str, str], taken: list[str]) -> list[str]:
    taken_keys = {column_key(name) for name in taken}
    return [name for key, name in names_by_key.items() if key not in taken_keys]


def _check_named_columns_exist(source: str, names_by_key: dict[str, str], settings: InputSettings) -> None:
    """Raise InputError if --text, --id or --date names a column that the source lacks."""
    requested: list[tuple[str, str | None]] = [("--text", name) for name in settings.text]
    requested.append(("--id", settings.id))
    requested.append(("--date", settings.date))
    for flag, name in requested:
        if name and column_key(name) not in names_by_key:
            raise InputError(f"{source}: no column {name!r} (named by {flag}). {suggest(name, names_by_key.values())}")
