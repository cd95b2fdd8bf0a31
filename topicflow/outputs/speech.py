"""Who speaks in a span of a transcript, and when."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Any

SPEECH_COLUMNS = ["unit_starts", "speakers", "start_seconds", "end_seconds"]


def speech_in(row: Mapping[str, Any], start: int, end: int) -> dict[str, Any]:
    """`row` has `SPEECH_COLUMNS`. Only what the input gave is returned."""
    starts, speakers, begins, ends = (row[name] for name in SPEECH_COLUMNS)
    if not starts:
        return {}
    first, after = bisect_right(starts, start) - 1, bisect_left(starts, end)
    found: dict[str, Any] = {}
    if speakers:
        found["speakers"] = list(dict.fromkeys(filter(None, speakers[first:after])))
    if begins:
        # Cues may overlap, so the latest end counts. With no ends, it lasts until the last start that is known.
        closing = ends[first:after] if ends else begins[first : after + 1]
        found["start_seconds"] = begins[first]
        found["end_seconds"] = max((time for time in closing if time is not None), default=None)
    return found
