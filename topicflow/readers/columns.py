"""Column detection: which columns hold the text, the id and the date, and which sheet or table has them.

The text column is the one with the most words. Id and date columns are known by their usual names, such as `ticket_id`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topicflow.errors import InputError, TextColumnError, suggest
from topicflow.readers.dates import are_readable_dates
from topicflow.readers.document import InputSettings, Record, as_text, is_filled
from topicflow.support.notices import notify

# A column is taken for the text only if it has this many times the words of any other. A closer call is the user's.
_MIN_WORD_COUNT_RATIO = 2.0

# A column name that has more words than this and ends like a sentence is probably a row of data.
_MAX_COLUMN_NAME_WORDS = 6

# Scripts that have no spaces to count words by, and about how many characters a word has in each.
_CHARACTERS_PER_WORD = {
    re.compile("[\u2e80-\u9fff]"): 2,  # Chinese and Japanese.
    re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"): 4,  # Thai, Lao, Tibetan, Burmese and Khmer.
}

# The start of a text shows whether it is prose, so the rest need not be looked at.
_SAMPLE_CHARACTERS = 2000

# The patterns for id and date columns are matched against a name's words, in lower case and joined by single spaces.

# The id of the row itself. A customer's id may be unique in one file too, but would let tomorrow's row replace today's.
_ROW_ID = re.compile(
    r"((ticket|case|issue|incident|complaint|response|submission|review|feedback|comment|message|post|tweet|article"
    r"|document|doc|record) ?)?(id|uuid|guid)|(ticket|case|issue|incident) (number|no|key)"
)
_ANY_ID = re.compile(r"(.+ )?(id|uuid|guid|key)")

# The date on which the row came to be, as opposed to one on which it was changed or closed.
_CREATION_DATE = re.compile(
    r"((date|time) )?(created|creation|submitted|submission|posted|published|publication|received|recorded|opened|sent)"
    r"( (at|on|date|time|utc))*|(ticket|review|comment|response|post) date|timestamp|date ?time|ts"
)
_ANY_DATE = re.compile(r"(.+ )?(date|time|timestamp|at|on|day|month|year|updated|modified)|date .+")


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
        text_keys = [column_key(_detect_text_column(source, sample, _other_names(names_by_key, [id_key, date_key])))]

    unused = _other_names(names_by_key, [*text_keys, id_key, date_key])
    found_id = ""
    found_date = ""
    if settings.id is None and id_key not in names_by_key:
        found_id = column_key(_find_id_column(sample, unused))
    if settings.date is None and date_key not in names_by_key:
        found_date = column_key(_find_date_column(sample, unused, settings))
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


def _detect_text_column(source: str, sample: Sequence[Record], names: list[str]) -> str:
    """Announce and return the column that has clearly the most words. Raise TextColumnError if none has."""
    word_counts = {name: _column_word_count(sample, name) for name in names}
    ranked = [name for name in names if word_counts[name]]
    ranked.sort(key=lambda name: word_counts[name], reverse=True)
    if not ranked:
        raise TextColumnError(f"{source}: no column holds text (found: {', '.join(names)}). Name one with --text.")

    best = ranked[0]
    plausible = [name for name in ranked if word_counts[name] * _MIN_WORD_COUNT_RATIO > word_counts[best]]
    if len(plausible) > 1:
        raise TextColumnError(
            f"{source}: the text could be in {' or '.join(map(repr, plausible))}. "
            "Name the column with --text; give the flag twice to join two."
        )
    if len(best.split()) > _MAX_COLUMN_NAME_WORDS and best.rstrip().endswith((".", "!")):
        raise TextColumnError(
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
    start = text[:_SAMPLE_CHARACTERS]
    if not start:
        return 0
    count: float = sum(1 for token in start.split() if _is_word(token))
    for script, word_length in _CHARACTERS_PER_WORD.items():
        count += len(script.findall(start)) / word_length
    return count * len(text) / len(start)


def _is_word(token: str) -> bool:
    """Tell whether a token is letters, with any vowel marks, apostrophes and joiners, and punctuation at its ends."""
    if token.isalpha():
        return True
    # One letter for each character: Letter, Mark, Punctuation, Control and so on.
    categories = "".join(unicodedata.category(character)[0] for character in token if character not in "'’")
    return re.fullmatch("P*L[LMC]*P*", categories) is not None


def _find_id_column(sample: Sequence[Record], names: list[str]) -> str:
    """Announce and return the one column that is named like the row's id and has no gap or repeat, or return "".

    The notices here and for the date name no file, so that a folder of like files gets each once.
    """
    candidates = [name for name in names if _ROW_ID.fullmatch(_words(name)) or _ANY_ID.fullmatch(_words(name))]
    candidates = [name for name in candidates if _are_unique(_cells(sample, name))]
    row_ids = [name for name in candidates if _ROW_ID.fullmatch(_words(name))]
    if len(row_ids) == 1:
        notify(f"Using column {row_ids[0]!r} as the id. Use --id to choose another, or --id '' for none.")
        return row_ids[0]
    if candidates:
        notify(f"Ids are made from the texts. If {_either(candidates)} is the id, name it with --id.")
    return ""


def _find_date_column(sample: Sequence[Record], names: list[str], settings: InputSettings) -> str:
    """Announce and return the first column that is named like a creation date and holds dates, or return ""."""
    filled = [name for name in names if any(_cells(sample, name))]
    creation_dates = [name for name in filled if _CREATION_DATE.fullmatch(_words(name))]
    for name in creation_dates:
        if are_readable_dates(_cells(sample, name), settings):
            notify(f"Using column {name!r} as the date. Use --date to choose another, or --date '' for none.")
            return name
    candidates = creation_dates or [name for name in filled if _ANY_DATE.fullmatch(_words(name))]
    if candidates:
        notify(f"The rows have no dates. If {_either(candidates)} is the date, name it with --date.")
    return ""


def _words(name: str) -> str:
    """Return "ticket id" for `ticket_id`, `TicketID` or `Ticket-Id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _cells(sample: Sequence[Record], name: str) -> list[str]:
    return [as_text(record.fields.get(name)).strip() for record in sample]


def _are_unique(cells: list[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _either(names: list[str]) -> str:
    return " or ".join(map(repr, names))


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
