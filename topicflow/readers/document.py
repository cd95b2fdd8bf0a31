"""The record that carries one input row, and the settings for reading it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, field_validator

# The place of a record that is all of its file.
WHOLE_FILE = "whole file"


class InputSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    text: list[str] = []
    id: str | None = None
    date: str | None = None
    split: Literal["file", "paragraph", "line"] = "file"
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    encoding: str | None = None
    delimiter: str | None = None
    format: str | None = None
    table: str | None = None
    speaker_lines: bool | Literal["auto"] = "auto"
    bad_rows: Literal["stop", "skip"] = "stop"
    repeated_ids: Literal["error", "last"] = "error"

    @field_validator("text", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]


class Record(NamedTuple):
    """A row as a reader found it. `place` is for messages, such as "line 4"."""

    place: str
    fields: dict[str, Any]


@dataclass
class Document:
    """`unit_starts` is set when the input came already split; speakers and times then have one entry per unit."""

    id: str
    text: str
    date: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    unit_starts: list[int] | None = None
    speakers: list[str | None] | None = None
    start_seconds: list[float | None] | None = None
    end_seconds: list[float | None] | None = None
    id_is_derived: bool = False
    source: str = ""
    place: str = ""
