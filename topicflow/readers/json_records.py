"""Read JSON Lines and JSON: rows in the shapes that pandas and web APIs write, or a speech recogniser's transcript.

The transcripts are those of Whisper and its relatives (WhisperX, whisper.cpp, Hugging Face's pipeline).
"""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.readers.document import MAX_NESTING, InputSettings, Record
from topicflow.readers.opening import open_text, read_all, read_lines
from topicflow.readers.plain_text import without_code_fence
from topicflow.readers.rejects import BadRow, skippable
from topicflow.readers.transcripts import Turn, transcript_record
from topicflow.support.notices import notify

# A JSON file is parsed whole and holds many records, so it may be longer than any one of them.
_MAX_JSON_CHARACTERS = 1_000_000_000

# A file that opens with "[{" is one JSON list, whatever its suffix says.
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")

# Enough of a file to find that opening after any white space.
_OPENING_CHARACTERS = 200

# Files that were joined end to end have this in the middle.
_BYTE_ORDER_MARK = "\ufeff"

# The fields of a segment, as speech recognisers write them. A list of objects with any other is a table.
_SEGMENT_FIELDS = {
    "id", "text", "start", "end", "duration", "timestamp", "speaker", "words", "chars", "tokens", "seek",
    "temperature", "avg_logprob", "compression_ratio", "no_speech_prob", "confidence", "score", "language",
}  # fmt: skip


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
        content = read_all(path, file, _MAX_JSON_CHARACTERS)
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

    turns = _whisper_turns(value, settings)
    if turns:
        if isinstance(value, list):
            notify(f"{path}: these timed segments are read as one transcript. For a document each, add --text text.")
        yield transcript_record(turns)
        return
    for number, item in enumerate(_list_items(value), 1):
        with skippable(settings):
            yield _as_record(path, f"record {number}", item)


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
                yield _as_record(path, f"line {number}", value)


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


def _as_record(path: Path, place: str, value: Any) -> Record:
    """Make a record of a dict, a text or a missing value. Raise BadRow for anything else."""
    if isinstance(value, dict):
        return Record(place, value)
    # Only NaN is unequal to itself.
    if isinstance(value, str) or value is None or value != value:
        return Record(place, {"text": value})
    raise BadRow(path, place, f'found {type(value).__name__} {value!r:.40}. Give a text, or a record with a "text".')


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
    """Return the rows of pandas' default orientation, {"text": {"0": ...}}, or None for another shape."""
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
    """Return the rows of columns given as lists, {"text": [...]}, or None for another shape."""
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


def _whisper_turns(value: Any, settings: InputSettings) -> list[Turn] | None:
    """Return a turn for each segment of a parsed Whisper transcript, or None if the value is some other JSON.

    Most segments must have their text and times. An aligner leaves out some times.
    """
    segments = _segments(value, settings)
    if not isinstance(segments, list) or not segments or not all(isinstance(item, dict) for item in segments):
        return None
    segments = [_with_start_and_end(segment) for segment in segments]
    if sum(map(_has_text_and_times, segments)) < len(segments) / 2:
        return None

    turns = []
    for segment in segments:
        speaker = segment.get("speaker")
        speaker_name = None if speaker is None else str(speaker)
        turns.append(Turn(str(segment.get("text") or ""), speaker_name, segment["start"], segment["end"]))
    return turns


def _segments(value: Any, settings: InputSettings) -> Any:
    """Return the part of a JSON value where a recogniser would have put its segments, if there is one."""
    if not isinstance(value, dict):
        return value if not settings.text and _is_list_of_segments(value) else None
    if _all_have_field(value.get("transcription"), "offsets", dict):
        return [_from_whisper_cpp(item) for item in value["transcription"]]
    # A diarised transcript has Hugging Face's chunks a second time, with their speakers.
    for name in ("speakers", "chunks"):
        if _all_have_field(value.get(name), "timestamp", list):
            return value[name]
    return value.get("segments")


def _has_text_and_times(segment: dict[str, Any]) -> bool:
    has_times = all(isinstance(segment.get(name), int | float) for name in ("start", "end"))
    return has_times and isinstance(segment.get("text"), str)


def _is_list_of_segments(value: Any) -> bool:
    """Tell a bare list of segments from a table's rows: they have no other fields, and their times run forward."""
    if not _all_have_field(value, "text", str) or not all(item.keys() <= _SEGMENT_FIELDS for item in value):
        return False
    segments = [_with_start_and_end(item) for item in value]
    starts = [segment["start"] for segment in segments if segment["start"] is not None]
    return starts == sorted(starts) and (len(starts) < 2 or starts[0] < starts[-1])


def _with_start_and_end(segment: dict[str, Any]) -> dict[str, Any]:
    """Return a segment with a `start` and an `end` that are seconds or None, from a `timestamp` or `duration` too."""
    start = _seconds(segment.get("start"))
    end = _seconds(segment.get("end"))
    duration = _seconds(segment.get("duration"))
    match segment.get("timestamp"):
        case [first, last]:
            start = _seconds(first)
            # The last chunk has no end if the recording stops in mid-word.
            end = start if last is None else _seconds(last)
    if end is None and start is not None and duration is not None:
        end = round(start + duration, 3)
    return segment | {"start": start, "end": end}


def _seconds(value: Any) -> float | None:
    """Return a number, or one that was saved as text, as a float, and None for anything else."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _from_whisper_cpp(item: dict[str, Any]) -> dict[str, Any]:
    """Return a whisper.cpp segment, whose times are `offsets` in milliseconds, in Whisper's own form."""
    start = _milliseconds_to_seconds(item["offsets"].get("from"))
    end = _milliseconds_to_seconds(item["offsets"].get("to"))
    return item | {"start": start, "end": end}


def _milliseconds_to_seconds(milliseconds: Any) -> float | None:
    return milliseconds / 1000 if type(milliseconds) is int else None


def _all_have_field(items: Any, name: str, kind: Any) -> bool:
    """Tell whether `items` is a non-empty list of objects, in each of which the field `name` has the type `kind`."""
    if not isinstance(items, list) or not items:
        return False
    return all(isinstance(item, dict) and isinstance(item.get(name), kind) for item in items)
