"""The records that carry one input row, and the settings for reading it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, field_validator

from topicflow.media import SPEECH_MODEL, VISION_MODEL

if TYPE_CHECKING:
    from topicflow.media.picture import Picture

# The place of a record that is all of its file.
WHOLE_FILE = "whole file"


class InputSettings(BaseModel):
    """How input is read: the `input` section of the settings. A setting left empty is detected."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    # The columns that hold the text, the id and the date. Several text columns are joined.
    # An empty `id` or `date` stops the search for a column under another name.
    text: list[str] = []
    id: str | None = None
    date: str | None = None
    # What one document is, in a file of prose.
    split: Literal["file", "paragraph", "line"] = "file"
    # How to read a date such as 04/03/2024.
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    # The zone that an ambiguous or unknown abbreviation stands for, as in {"CST": "America/Chicago"}.
    time_zones: dict[str, str] = {}
    encoding: str | None = None
    delimiter: str | None = None
    # A suffix without its dot, such as "csv", which overrides the files' own.
    format: str | None = None
    # The sheet or database table to read, or "*" for all.
    table: str | None = None
    # Whether prose made of "Speaker: words" lines is read as a transcript.
    speaker_lines: bool | Literal["auto"] = "auto"
    bad_rows: Literal["stop", "skip"] = "stop"
    repeated_ids: Literal["error", "last"] = "error"
    # What transcribes a recording with no captions, and in which language.
    speech_model: str = SPEECH_MODEL
    speech_language: str | None = None
    # What encodes a recording's picture. With an empty name, the picture is not used.
    vision_model: str = VISION_MODEL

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
    # What the user brought: the row's group, or "" if its cell is empty, and its vector in half precision.
    group: str | None = None
    vector: bytes | None = None
    # True if the row had no id, so that one was made from its text and date.
    id_is_derived: bool = False
    # The file, and the place in it, for messages.
    source: str = ""
    place: str = ""
