"""Reading topics from any tool, given as lists of words."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.json_records import read_json_lines
from topicflow.readers.values import as_text


class WordLists(NamedTuple):
    """The ids of some topics and, in the same order, each topic's terms."""

    ids: list[str]
    terms: list[list[str]]


def read_word_lists(source: Path | Iterable[Any], top: int | None) -> WordLists:
    """Read topics from a JSON Lines file, or from Python lists or dicts, keeping the first `top` terms of each.

    A topic's terms are distinct and in lower case, and "new_york" becomes the phrase "new york".
    """
    if isinstance(source, Path):
        where = str(source)
        records = _records_from_file(source)
    else:
        where = "words"
        records = _records_from_items(source)
    if not records:
        raise InputError(
            f'{where}: there are no word lists. Give lines such as {{"id": "a", "words": ["bank", "loan"]}}.'
        )

    ids = []
    terms = []
    for index, record in enumerate(records):
        fields = record.fields
        # `export topics` calls these two fields `topic` and `keywords`.
        topic_id = fields.get("id", fields.get("topic", index))
        words = fields.get("words", fields.get("keywords"))
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise InputError(f'{where}, {record.place}: `words` must be a list of strings, such as ["bank", "loan"].')
        ids.append(as_text(topic_id))
        terms.append(_distinct_terms(words)[:top])
    return WordLists(ids, terms)


def _records_from_file(path: Path) -> list[Record]:
    try:
        return list(read_json_lines(path, InputSettings()))
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Give a JSON Lines file in UTF-8.") from None


def _records_from_items(items: Iterable[Any]) -> list[Record]:
    """Make a record of each item, which is a dict or a bare list of words."""
    records = []
    for index, item in enumerate(items):
        fields = item if isinstance(item, dict) else {"words": item}
        records.append(Record(f"item {index}", fields))
    return records


def _distinct_terms(words: Iterable[str]) -> list[str]:
    """Normalise words to lower-case terms, and drop blank and repeated ones while keeping their order."""
    terms = []
    for word in words:
        normalized = unicodedata.normalize("NFKC", word).lower().replace("_", " ")
        term = " ".join(normalized.split())
        if term:
            terms.append(term)
    return list(dict.fromkeys(terms))
