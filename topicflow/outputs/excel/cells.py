"""Choosing a column's type in Excel. It holds numbers or dates only if every value survives that."""

import json
import math
import re
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

# A number with nothing that Excel would drop: no leading zero, plus sign, separator or exponent.
_PLAIN_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")

# Excel keeps this many digits of a number, and turns the rest into zeros.
_MAX_DIGITS = 15

# A day in ISO 8601, with or without a time. Python also takes `20240304`, which is as likely to be a number.
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")

# Excel has no dates before 1900, and counts a 29 February in that year.
_FIRST_EXCEL_DAY = date(1900, 3, 1)


class Cell(NamedTuple):
    """A cell's value, and how to show it where Excel's general format would not do."""

    value: Any
    number_format: str | None = None


def typed_cells(values: list[Any], *, as_text: bool = False) -> list[Cell]:
    """Return a column's cells: all booleans, all numbers, all dates, or else all text. Empty values stay empty."""
    present = [value for value in values if not _is_empty(value)]
    cells = None if as_text else _booleans(present) or _numbers(present) or _dates(present)
    remaining = iter(cells or map(_text, present))
    return [Cell(None) if _is_empty(value) else next(remaining) for value in values]


def _is_empty(value: Any) -> bool:
    return value is None or value == ""


def _text(value: Any) -> Cell:
    return Cell(value if isinstance(value, str) else json.dumps(value))


def _booleans(values: list[Any]) -> list[Cell] | None:
    if all(isinstance(value, bool) for value in values):
        return [Cell(value) for value in values]
    return None


def _numbers(values: list[Any]) -> list[Cell] | None:
    """Return the values as numbers, or None if one would lose something."""
    cells = []
    for value in values:
        cell = _parse_number(value) if isinstance(value, str) else _native_number(value)
        if cell is None:
            return None
        cells.append(cell)
    return None if _has_meaningful_zeros(values) else cells


def _native_number(value: Any) -> Cell | None:
    if isinstance(value, float) and math.isfinite(value):
        return Cell(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return _parse_number(str(value))
    return None


def _parse_number(text: str) -> Cell | None:
    """Return a number that Excel shows just as it was typed, or None."""
    match = _PLAIN_NUMBER.fullmatch(text)
    if not match:
        return None
    whole, decimals = match.groups("")
    if len((whole + decimals).lstrip("0")) > _MAX_DIGITS:
        return None
    if decimals:
        return Cell(float(text), "0." + "0" * len(decimals))
    return Cell(int(text), "0")


def _has_meaningful_zeros(values: list[Any]) -> bool:
    """Whether a final zero tells values apart, as in versions 1.9 and 1.10, and is not padding, as in prices."""
    decimals = [value.partition(".")[2] for value in values if isinstance(value, str) and "." in value]
    is_padded_alike = len(set(map(len, decimals))) <= 1
    has_final_zero = any(len(digits) > 1 and digits.endswith("0") for digits in decimals)
    return has_final_zero and not is_padded_alike


def _dates(values: list[Any]) -> list[Cell] | None:
    """Return the values as dates, or None if one is not a date that Excel can hold."""
    cells = []
    for value in values:
        cell = _parse_date(value)
        if cell is None:
            return None
        cells.append(cell)
    return cells


def _parse_date(value: Any) -> Cell | None:
    """Return the cell of an ISO date. Excel has no time zones, so a time with one is given in UTC, and says so."""
    match = _ISO_DATE.fullmatch(value) if isinstance(value, str) else None
    if not match:
        return None
    number_format = "yyyy-mm-dd hh:mm:ss" if match[1] else "yyyy-mm-dd"
    try:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
            number_format += ' "UTC"'
    except (ValueError, OverflowError):
        return None
    if moment.date() < _FIRST_EXCEL_DAY:
        return None
    return Cell(moment, number_format)
