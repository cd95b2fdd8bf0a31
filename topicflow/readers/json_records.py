"""JSON Lines, and JSON files that hold a list of records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.readers.decoding import open_text, without_fence
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.limits import JSON_CHARACTERS, NESTING, read_all, read_lines
from topicflow.readers.rejects import BadRow, skippable
from topicflow.readers.transcripts import transcript_record, whisper_turns


def read_json_lines(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        is_one_list = re.match(r"\s*\[\s*\{", file.read(200))
    return read_json(path, settings) if is_one_list else _lines(path, settings)


def _lines(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        for number, line in enumerate(without_fence(read_lines(path, file)), 1):
            # Files that were joined end to end have a byte-order mark in the middle.
            if line := line.strip().lstrip("\ufeff"):
                with skippable(settings):
                    yield as_record(path, f"line {number}", _parse(path, line, number))


def read_json(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        content = read_all(path, file, JSON_CHARACTERS)
    if not content.strip():
        return
    try:
        value = _parse(path, content, 1)
    except BadRow as error:
        if "Extra data" not in str(error):
            raise
        yield from _lines(path, settings)  # JSON Lines is often saved as .json.
        return
    if turns := whisper_turns(value):
        yield transcript_record(turns)
        return
    for number, item in enumerate(_items(value), 1):
        with skippable(settings):
            yield as_record(path, f"record {number}", item)


def _items(value: Any) -> list[Any]:
    """The records of a list, of a wrapper such as {"data": [...]}, or a single one."""
    if isinstance(value, dict) and value and (rows := _rows_of_columns(value)):
        return rows
    if isinstance(value, dict) and not {"text", "units"} & {key.lower() for key in value}:
        lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return value if isinstance(value, list) else [value]


def _rows_of_columns(value: dict) -> list[dict] | None:
    """pandas' default layout, {"text": {"0": ...}}, or columns as lists, {"text": [...]}."""
    columns = list(value.values())
    are_indexed = all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns)
    if are_indexed and all(key.isdigit() for key in columns[0]):
        return [{name: column[key] for name, column in value.items()} for key in columns[0]]
    are_lists = all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns)
    if are_lists and "units" not in value and not any(isinstance(item, dict) for item in columns[0]):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _parse(path: Path, content: str, first_line: int) -> Any:
    try:
        return json.loads(content, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise BadRow(path, place, f"not valid JSON ({error.msg}). Mend or remove that record.") from None
    except (RecursionError, ValueError):
        reason = f"the JSON nests over {NESTING} deep, or holds a huge number. Mend or remove that record."
        raise BadRow(path, f"line {first_line}", reason) from None


def as_record(source: object, place: str, value: Any) -> Record:
    if isinstance(value, dict):
        return Record(place, {str(key): item for key, item in value.items()})
    if isinstance(value, str) or value is None or value != value:
        return Record(place, {"text": value})
    raise BadRow(source, place, f'found {type(value).__name__} {value!r:.40}. Give a text, or a record with a "text".')
