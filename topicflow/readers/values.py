"""Converting and testing the values of cells, from any reader."""

import datetime
import math
from collections.abc import Mapping
from typing import Any

# pandas' two missing values, known by the names of their types so that pandas need not be imported.
_PANDAS_MISSING_TYPES = ("NAType", "NaTType")


def as_json_value(value: Any) -> Any:
    """Convert a value to one that JSON can hold: None for any missing value, and text for types that JSON lacks."""
    if isinstance(value, str):
        return _replace_lone_surrogates(value)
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
        return {as_json_value(str(key)): as_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars.
        return as_json_value(value.tolist())
    return str(value)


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
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
