"""Reading JSON Lines, and JSON files that hold records or a transcript."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.notices import notify
from topicflow.readers.decoding import open_text
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.limits import MAX_JSON_CHARACTERS, MAX_NESTING, read_all, read_lines
from topicflow.readers.plain_text import without_code_fence
from topicflow.readers.rejects import BadRow, skippable
from topicflow.readers.transcripts import transcript_record
from topicflow.readers.whisper import whisper_turns

# A file that opens with "[{" is one JSON list, whatever its suffix says.
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")

# Enough of a file to find that opening after any white space.
_OPENING_CHARACTERS = 200

# Files that were joined end to end have this in the middle.
_BYTE_ORDER_MARK = "\ufeff"


def read_json_lines(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Return the records of a JSON Lines file, or of a JSON list that was saved as one."""
    with open_text(path, settings.encoding) as file:
        opening = file.read(_OPENING_CHARACTERS)
    settings = settings.model_copy(update={"encoding": file.encoding})  # It need not be detected twice.
    if _LIST_OF_OBJECTS.match(opening):
        return read_json(path, settings)
    return _read_line_by_line(path, settings)


def read_json(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield the records of a JSON file. A Whisper transcript is one record."""
    with open_text(path, settings.encoding) as file:
        content = read_all(path, file, MAX_JSON_CHARACTERS)
    if content.startswith("```"):
        content = "".join(without_code_fence(io.StringIO(content)))
    if not content.strip():
        return
    try:
        value = _parse_json(path, content, first_line=1)
    except BadRow as error:
        if "Extra data" not in str(error):
            raise
        yield from _read_line_by_line(path, settings)  # JSON Lines is often saved as .json.
        return

    turns = whisper_turns(value, settings)
    if turns:
        if isinstance(value, list):
            notify(f"{path}: these timed segments are read as one transcript. For a document each, add --text text.")
        yield transcript_record(turns)
        return
    for number, item in enumerate(_list_items(value), 1):
        with skippable(settings):
            yield as_record(path, f"record {number}", item)


def as_record(source: object, place: str, value: Any) -> Record:
    """Make a record of a dict, a text or a missing value. Raise BadRow for anything else."""
    if isinstance(value, dict):
        return Record(place, {str(key): item for key, item in value.items()})
    # Only NaN is unequal to itself.
    if isinstance(value, str) or value is None or value != value:
        return Record(place, {"text": value})
    raise BadRow(source, place, f'found {type(value).__name__} {value!r:.40}. Give a text, or a record with a "text".')


def _read_line_by_line(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    with open_text(path, settings.encoding) as file:
        lines = without_code_fence(read_lines(path, file))
        for number, line in enumerate(lines, 1):
            content = line.strip().lstrip(_BYTE_ORDER_MARK)
            if not content:
                continue
            with skippable(settings):
                value = _parse_json(path, content, first_line=number)
                yield as_record(path, f"line {number}", value)


def _parse_json(path: Path, content: str, first_line: int) -> Any:
    """Parse JSON that starts at `first_line` of its file. Raise BadRow, with the place, if it is not valid."""
    try:
        return json.loads(content, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise BadRow(path, place, f"not valid JSON ({error.msg}). Mend or remove that record.") from None
    except (RecursionError, ValueError):
        reason = f"the JSON nests over {MAX_NESTING} deep, or holds a huge number. Mend or remove that record."
        raise BadRow(path, f"line {first_line}", reason) from None


def _list_items(value: Any) -> list[Any]:
    """Return the rows in a file's JSON value: a list, a table stored by column, a wrapped list, or a single row."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and value:
        rows = _rows_from_indexed_columns(value) or _rows_from_list_columns(value) or _rows_from_wrapper(value)
        if rows:
            return rows
    return [value]


def _rows_from_indexed_columns(table: dict[str, Any]) -> list[dict] | None:
    """Return the rows of pandas' default layout, {"text": {"0": ...}}, or None for another layout."""
    columns = list(table.values())
    if not all(isinstance(column, dict) for column in columns):
        return None
    row_keys = columns[0].keys()
    have_same_rows = all(column.keys() == row_keys for column in columns)
    if not have_same_rows or not all(key.isdigit() for key in row_keys):
        return None
    rows = []
    for key in row_keys:
        rows.append({name: column[key] for name, column in table.items()})
    return rows


def _rows_from_list_columns(table: dict[str, Any]) -> list[dict] | None:
    """Return the rows of columns given as lists, {"text": [...]}, or None for another layout."""
    columns = list(table.values())
    if not all(isinstance(column, list) for column in columns):
        return None
    have_same_length = all(len(column) == len(columns[0]) for column in columns)
    is_one_split_document = "units" in table
    wraps_records = any(isinstance(item, dict) for item in columns[0])
    if not have_same_length or is_one_split_document or wraps_records:
        return None
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _rows_from_wrapper(wrapper: dict[str, Any]) -> list[Any] | None:
    """Return the one list of objects in a wrapper such as {"count": 3, "data": [...]}, or None."""
    is_itself_a_record = any(key.lower() in ("text", "units") for key in wrapper)
    if is_itself_a_record:
        return None
    lists = [item for item in wrapper.values() if _is_list_of_objects(item)]
    return lists[0] if len(lists) == 1 else None


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)
