"""The types that all readers share (`InputSettings`, `Record`, `Document`), and conversion of cell values."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from topicflow.readers.recordings import SPEECH_MODEL, VISION_MODEL

if TYPE_CHECKING:
    from topicflow.readers.recordings.picture import Picture

# The place of a record that is all of its file.
WHOLE_FILE = "whole file"

# How deep lists and objects may nest. Values are converted by recursion, so this is well under Python's own limit.
MAX_NESTING = 100

# pandas' two missing values, known by the names of their types so that pandas need not be imported.
_PANDAS_MISSING_TYPES = ("NAType", "NaTType")


class InputSettings(BaseModel):
    """How input is read: the `input` section of the settings. A setting left empty is detected."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    # The columns or paths that hold the text, the id and the date. Several text columns are joined.
    # An empty `id` or `date` stops the search for a column under another name.
    text: list[str] = []
    id: str | None = None
    date: str | None = None
    # The path to the records in nested JSON, such as "data.items", or "." if the file is one record.
    records: str | None = None
    # What one document is, in a file of prose.
    split: Literal["file", "paragraph", "line"] = "file"
    # How to read a date such as 04/03/2024.
    date_order: Literal["auto", "day-first", "month-first", "year-first"] = "auto"
    # A year of two digits is the last such year up to this one. By default that is next year.
    latest_year: int | None = Field(default=None, ge=100, le=9999)
    # The language of month names, such as "pl". It matters only where languages give one name to different months.
    date_language: str | None = None
    # The zone that an ambiguous or unknown abbreviation stands for, as in {"CST": "America/Chicago"}.
    time_zones: dict[str, str] = {}
    encoding: str | None = None
    delimiter: str | None = None
    # Whether a CSV file or a sheet has a row of column names.
    header: bool | Literal["auto"] = "auto"
    # A suffix without its dot, such as "csv", which overrides the files' own.
    format: str | None = None
    # The sheet or database table to read, or "*" for all.
    table: str | None = None
    # The SELECT to run on a database, in place of a table.
    query: str | None = None
    # A database's column of last changes, by which a refresh reads only the rows that have changed.
    changed: str | None = None
    # Whether prose made of "Speaker: words" lines is read as a transcript.
    speaker_lines: bool | Literal["auto"] = "auto"
    bad_rows: Literal["stop", "skip"] = "stop"
    repeated_ids: Literal["error", "last"] = "error"
    # What transcribes a recording with no captions, and in which language.
    speech_model: str = SPEECH_MODEL
    speech_language: str | None = None
    # What encodes a recording's picture. With an empty name, the picture is not used.
    vision_model: str = VISION_MODEL
    # A copy of `embed.device`. It is private, so that it is neither set nor stored with this section.
    _device: str = "auto"

    @property
    def device(self) -> str:
        """Where the speech and vision models run, which follows `embed.device`."""
        return self._device

    def with_device(self, device: str) -> "InputSettings":
        """Return a copy whose models run on this device."""
        copy = self.model_copy()
        copy._device = device
        return copy

    @field_validator("text", mode="before")
    @classmethod
    def _wrap_single_column(cls, value: Any) -> Any:
        """Accept one column name in place of a list of them."""
        return value if isinstance(value, list | tuple) else [value]


class Record(NamedTuple):
    """A row as a reader found it, before its text, id and date are picked out."""

    # Where the row is in its source, for messages, such as "line 4".
    place: str
    fields: dict[str, Any]
    # Why a column's cell could not be read, by the column's name. It matters only for the text, id and date.
    faults: Mapping[str, str] = MappingProxyType({})


@dataclass
class Document:
    """One input text, with its id, its date and the rest of its row."""

    id: str
    text: str
    # In ISO 8601.
    date: str | None = None
    # The row's other columns.
    meta: dict[str, Any] = field(default_factory=dict)
    # If the input came already split into units, the character offset in `text` at which each starts.
    unit_starts: list[int] | None = None
    # These three have one entry per unit, where the input gave them.
    speakers: list[str | None] | None = None
    start_seconds: list[float | None] | None = None
    end_seconds: list[float | None] | None = None
    # The picture of a recording.
    picture: "Picture | None" = None
    # Supplied by the user: the row's group, or "" if its cell is empty, and its vector in half precision.
    group: str | None = None
    vector: bytes | None = None
    # True if the row had no id, so that one was made from its text and date.
    id_is_derived: bool = False
    # The file, and the place in it, for messages.
    source: str = ""
    place: str = ""


def as_json_value(value: Any) -> Any:
    """Convert a value to one that JSON can hold: None for any missing value, and text for types that JSON lacks."""
    if isinstance(value, str):
        return value if value.isascii() else _replace_lone_surrogates(value)
    if isinstance(value, dict):
        return {as_json_value(str(key)): as_json_value(item) for key, item in value.items()}
    if value is None or type(value).__name__ in _PANDAS_MISSING_TYPES:
        return None
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Mapping):
        return as_json_value(dict(value))
    if isinstance(value, list | tuple):
        return [as_json_value(item) for item in value]
    if str(getattr(value, "dtype", "")) in ("datetime64[ns]", "timedelta64[ns]"):
        # NumPy gives a time in nanoseconds as an integer, and one in microseconds as a time.
        value = value.astype(f"{value.dtype.kind}8[us]")
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars.
        return as_json_value(value.tolist())
    return str(value)


def nests_too_deeply(value: Any) -> bool:
    """Tell whether lists and dicts nest more than `MAX_NESTING` deep, without using recursion."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return True


def as_text(value: Any) -> str:
    """Return a value as a person would have typed it: "" for None, and "101" for 101.0.

    A column of whole numbers becomes one of floats as soon as it has a gap.
    """
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def is_blank(value: Any) -> bool:
    """Tell whether a JSON value is None, an empty list, or a string of nothing but white space."""
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def is_filled(cell: Any) -> bool:
    """Tell whether a table's cell, of any type, would show more than white space."""
    return cell is not None and str(cell).strip() != ""


def _replace_lone_surrogates(text: str) -> str:
    """Replace any half of a surrogate pair with U+FFFD. JSON can spell one, but no file format will store it."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
