"""Naming a table's columns, and choosing those that hold the text, the id and the date."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.notices import notify
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.values import is_filled

# A column is taken for the text only if it has this many times the words of any other. A closer call is the user's.
_MIN_WORD_COUNT_RATIO = 2.0

# A column name that has more words than this and ends like a sentence is probably a row of data.
_MAX_COLUMN_NAME_WORDS = 6

# Chinese and Japanese have no spaces to count words by, and about this many characters to a word.
_CJK_CHARACTERS_PER_WORD = 2


@dataclass(frozen=True)
class Columns:
    """The columns that hold a source's text, id and date, each as its `column_key`."""

    text: list[str]
    id: str
    date: str


def column_key(name: object) -> str:
    """Return a column name in the form in which it is compared: case-folded, with its spaces normalised."""
    composed = unicodedata.normalize("NFC", str(name))
    return " ".join(composed.split()).casefold()


def distinct_column_names(header: Iterable[Any]) -> list[str]:
    """Name each column of a header row, numbering blank and repeated names so that no column hides another."""
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).split()) if is_filled(cell) else f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names.append(name)
    return names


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
        candidates = [name for key, name in names_by_key.items() if key not in (id_key, date_key)]
        text_keys = [column_key(_detect_text_column(source, sample, candidates))]
    return Columns(text_keys, id_key, date_key)


def _check_named_columns_exist(source: str, names_by_key: dict[str, str], settings: InputSettings) -> None:
    """Raise InputError if --text, --id or --date names a column that the source lacks."""
    requested: list[tuple[str, str | None]] = [("--text", name) for name in settings.text]
    requested.append(("--id", settings.id))
    requested.append(("--date", settings.date))
    for flag, name in requested:
        if name and column_key(name) not in names_by_key:
            raise InputError(f"{source}: no column {name!r} (named by {flag}). {suggest(name, names_by_key.values())}")


def _detect_text_column(source: str, sample: Sequence[Record], names: list[str]) -> str:
    """Announce and return the column that has clearly the most words. Raise InputError if none has."""
    word_counts = {name: _column_word_count(sample, name) for name in names}
    ranked = [name for name in names if word_counts[name]]
    ranked.sort(key=lambda name: word_counts[name], reverse=True)
    if not ranked:
        raise InputError(f"{source}: no column holds text (found: {', '.join(names)}). Name one with --text.")

    best = ranked[0]
    plausible = [name for name in ranked if word_counts[name] * _MIN_WORD_COUNT_RATIO > word_counts[best]]
    if len(plausible) > 1:
        raise InputError(
            f"{source}: the text could be in {' or '.join(map(repr, plausible))}. "
            "Name the column with --text; give the flag twice to join two."
        )
    if len(best.split()) > _MAX_COLUMN_NAME_WORDS and best.rstrip().endswith((".", "!")):
        raise InputError(
            f"{source}: the first row, {best!r:.60}, looks like data. "
            "Add a header row, or name that column with --text."
        )
    notify(f"{source}: using column {best!r} as the text. Use --text to choose another.")
    return best


def _column_word_count(sample: Sequence[Record], name: str) -> float:
    """Count the words in a column's distinct strings, so that a category repeated on every row counts once."""
    values = [record.fields.get(name) for record in sample]
    distinct_texts = {value for value in values if isinstance(value, str)}
    return sum(_estimate_word_count(text) for text in distinct_texts)


def _estimate_word_count(text: str) -> float:
    """Estimate the number of words in a text, leaving out numbers and codes, and allowing for unspaced scripts."""
    words = [token for token in text.split() if token.strip(".,;:!?\"'()").isalpha()]
    cjk_characters = [character for character in text if "\u2e80" <= character <= "\u9fff"]
    return len(words) + len(cjk_characters) / _CJK_CHARACTERS_PER_WORD
