"""JSON Lines, and JSON files that hold a list of records."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.decoding import open_text
from topicflow.readers.document import InputSettings, Record


def read_json_lines(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield as_record(path, f"line {number}", _parse(path, line.rstrip(), number))


def read_json(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        content = file.read()
    if not content.strip():
        return
    try:
        value = _parse(path, content, 1)
    except InputError as error:
        if "Extra data" not in str(error):
            raise
        yield from read_json_lines(path, settings)  # JSON Lines is often saved as .json.
        return
    for number, item in enumerate(_items(value), 1):
        yield as_record(path, f"record {number}", item)


def _items(value: Any) -> list[Any]:
    """The records of a list, of a wrapper such as {"data": [...]}, or a single one."""
    if isinstance(value, dict) and not {"text", "units"} & {key.lower() for key in value}:
        lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return value if isinstance(value, list) else [value]


def _parse(path: Path, content: str, first_line: int) -> Any:
    try:
        return json.loads(content, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{path}, {place}: not valid JSON ({error.msg}). Mend or remove that record.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {first_line}: the JSON nests too deeply or holds a huge number.") from None


def as_record(source: object, place: str, value: Any) -> Record:
    if isinstance(value, dict):
        return Record(place, {str(key): item for key, item in value.items()})
    if isinstance(value, str) or value is None or value != value:
        return Record(place, {"text": value})
    raise InputError(
        f'{source}, {place}: found {type(value).__name__} {value!r:.40}. Give a text, or a record with a "text".'
    )
