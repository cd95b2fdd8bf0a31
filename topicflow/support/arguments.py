"""Arguments that several of the library's calls take."""

from numbers import Integral
from typing import Any


def listed(value: Any) -> list:
    """The argument as a list, where a caller may give either one value or several."""
    if isinstance(value, str | Integral):
        return [value]
    return list(value)
