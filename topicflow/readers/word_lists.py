"""Topics from any tool, as lists of words."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.json_records import read_json_lines
from topicflow.readers.values import as_text


def read_word_lists(source: Path | Iterable[Any], top: int | None) -> tuple[list[str], list[list[str]]]:
    """Ids, and distinct lower-case terms, from JSON Lines or from Python lists. "new_york" is a phrase."""
    if isinstance(source, Path):
        try:
            where, records = str(source), list(read_json_lines(source, InputSettings()))
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{source}: cannot be read ({cause}). Give a JSON Lines file in UTF-8.") from None
    else:
        where = "words"
        records = [
            Record(f"item {i}", item if isinstance(item, dict) else {"words": item}) for i, item in enumerate(source)
        ]
    if not records:
        raise InputError(
            f'{where}: there are no word lists. Give lines such as {{"id": "a", "words": ["bank", "loan"]}}.'
        )
    ids, lists = [], []
    for number, (place, fields) in enumerate(records):
        # `export topics` writes the second pair of names.
        words = fields.get("words", fields.get("keywords"))
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise InputError(f'{where}, {place}: `words` must be a list of strings, such as ["bank", "loan"].')
        ids.append(as_text(fields.get("id", fields.get("topic", number))))
        terms = (" ".join(unicodedata.normalize("NFKC", word).lower().replace("_", " ").split()) for word in words)
        lists.append(list(dict.fromkeys(filter(None, terms)))[:top])
    return ids, lists
