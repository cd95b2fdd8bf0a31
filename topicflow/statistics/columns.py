"""A metadata column as a statistic reads it: as numbers, or as levels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS_COMMAS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")

# What R, Stata, databases and spreadsheets write for no number. Among words, each is a level like any other.
_NO_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}


@dataclass(frozen=True)
class Column:
    """A column's value for each document.

    Attributes:
        name: Its name.
        labels: Each value as text, or None where there is none.
        numbers: Each value as a number, with NaN where there is none; or None if the column holds anything else.
        stray: The first value that is no number, if there is one.
    """

    name: str
    labels: Sequence[str | None]
    numbers: np.ndarray | None = None
    stray: str | None = None

    @property
    def is_filled(self) -> np.ndarray:
        """Whether each document has a value."""
        return np.array([label is not None for label in self.labels], bool)

    @property
    def holds_numbers(self) -> bool:
        """Whether it has a number, and nothing else."""
        return self.numbers is not None and bool(self.is_filled.any())

    def where(self, is_kept: np.ndarray) -> "Column":
        """Return the values of the documents that are kept."""
        labels = [self.labels[row] for row in np.flatnonzero(is_kept).tolist()]
        return Column(self.name, labels, None if self.numbers is None else self.numbers[is_kept], self.stray)


def read_column(name: str, labels: Sequence[str | None]) -> Column:
    """Read a column of texts, which has numbers if each of its values is a number or stands for none."""
    distinct = [label for label in dict.fromkeys(labels) if label is not None and label.casefold() not in _NO_NUMBER]
    # "1,200" is read as thousands, unless a value such as "3,5" shows that the column's commas are decimal.
    has_decimal_commas = any(
        _DECIMAL_COMMA.fullmatch(label) and not _THOUSANDS_COMMAS.fullmatch(label) for label in distinct
    )
    number_of: dict[str | None, float] = {}
    for label in distinct:
        number = _as_number(label, has_decimal_commas=has_decimal_commas)
        if number is None:
            return Column(name, labels, stray=label)
        number_of[label] = number
    numbers = np.array([number_of.get(label, np.nan) for label in labels])
    return Column(name, [label if label in number_of else None for label in labels], numbers)


def _as_number(label: str, *, has_decimal_commas: bool) -> float | None:
    if has_decimal_commas:
        # A point would then part thousands, or be a slip. Neither can be told for sure.
        if "." in label:
            return None
        label = label.replace(",", ".")
    elif _THOUSANDS_COMMAS.fullmatch(label):
        label = label.replace(",", "")
    if _NUMBER.fullmatch(label) and math.isfinite(float(label)):
        return float(label)
    return None
