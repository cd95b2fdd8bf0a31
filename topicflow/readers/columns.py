"""Naming a table's columns, and choosing those that hold the text, the id and the date."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.text_column import detect_text_column
from topicflow.readers.usual_columns import find_date_column, find_id_column
from topicflow.readers.values import is_filled


@dataclass(frozen=True)
class Columns:
    """The columns that hold a source's text, id and date, each as its `column_key`."""

    text: list[str]
    id: str
    date: str
    # An id or date column that was detected, rather than named, stays in the metadata as well.
    keep: tuple[str, ...] = ()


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

    id_key = column_key(settings.id or "id")
    date_key = column_key(settings.date or "date")
    if settings.text:
        text_keys = [column_key(name) for name in settings.text]
    elif "text" in names_by_key or any(isinstance(record.fields.get("units"), list) for record in sample):
        text_keys = ["text"]
    else:
        text_keys = [column_key(detect_text_column(source, sample, _other_names(names_by_key, [id_key, date_key])))]
    if settings.has_first_rules:
        return Columns(text_keys, id_key, date_key)

    unused = _other_names(names_by_key, [*text_keys, id_key, date_key])
    found_id = ""
    found_date = ""
    if settings.id is None and id_key not in names_by_key:
        found_id = column_key(find_id_column(sample, unused))
    if settings.date is None and date_key not in names_by_key:
        found_date = column_key(find_date_column(sample, unused, settings))
    keep = tuple(key for key in (found_id, found_date) if key)
    return Columns(text_keys, found_id or id_key, found_date or date_key, keep)


def _other_names(names_by_key: dict[str, str], taken_keys: list[str]) -> list[str]:
    return [name for key, name in names_by_key.items() if key not in taken_keys]


def _check_named_columns_exist(source: str, names_by_key: dict[str, str], settings: InputSettings) -> None:
    """Raise InputError if --text, --id or --date names a column that the source lacks."""
    requested: list[tuple[str, str | None]] = [("--text", name) for name in settings.text]
    requested.append(("--id", settings.id))
    requested.append(("--date", settings.date))
    for flag, name in requested:
        if name and column_key(name) not in names_by_key:
            raise InputError(f"{source}: no column {name!r} (named by {flag}). {suggest(name, names_by_key.values())}")
