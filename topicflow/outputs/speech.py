"""Who speaks in a span of a transcript, and when."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Any

# Each is a list with one item for each unit of a transcript, or None if the input did not give it.
SPEECH_COLUMNS = ["unit_starts", "speakers", "start_seconds", "end_seconds"]


def speech_in(row: Mapping[str, Any], start: int, end: int) -> dict[str, Any]:
    """Return the `speakers`, `start_seconds` and `end_seconds` of the characters from `start` to `end`.

    `row` is a document with `SPEECH_COLUMNS`. Fields that the input did not give are left out.
    """
    unit_starts = row["unit_starts"]
    if not unit_starts:
        return {}
    first_unit = bisect_right(unit_starts, start) - 1
    stop_unit = bisect_left(unit_starts, end)

    speech: dict[str, Any] = {}
    if row["speakers"]:
        named_speakers = [speaker for speaker in row["speakers"][first_unit:stop_unit] if speaker]
        speech["speakers"] = list(dict.fromkeys(named_speakers))
    if row["start_seconds"]:
        speech["start_seconds"] = next(
            (time for time in row["start_seconds"][first_unit:stop_unit] if time is not None), None
        )
        speech["end_seconds"] = _end_seconds(row, first_unit, stop_unit)
    return speech


def _end_seconds(row: Mapping[str, Any], first_unit: int, stop_unit: int) -> float | None:
    """Return the time at which the units from `first_unit` up to, but not including, `stop_unit` end."""
    # Cues may overlap, so the latest end counts.
    times = (row["end_seconds"] or [])[first_unit:stop_unit]
    if not times or times[-1] is None:
        # With no end time, the span lasts until the next unit starts, or else until the last time that is known.
        times = [*times, *row["start_seconds"][first_unit : stop_unit + 1]]
    return max((time for time in times if time is not None), default=None)
