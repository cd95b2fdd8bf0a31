"""Reporting how each table was read, so that a project can read later files in the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """The columns and the date order with which one table was read. Each field but `source` is an input setting."""

    source: str
    text: list[str]
    # These two are empty if the table has no such column.
    id: str
    date: str
    keep: list[str]
    # It is "auto" if no date showed the order.
    date_order: str

    def as_settings(self) -> dict[str, Any]:
        """Return the input settings that read another table in the same way."""
        return {"text": self.text, "id": self.id, "date": self.date, "keep": self.keep, "date_order": self.date_order}


# The list of the innermost `collect_readings` block, or None outside one.
_collected_readings: ContextVar[list[Reading] | None] = ContextVar("readings", default=None)


def report_reading(reading: Reading) -> None:
    """Add a reading to the list of the enclosing `collect_readings` block, if there is one."""
    readings = _collected_readings.get()
    if readings is not None:
        readings.append(reading)


@contextmanager
def collect_readings() -> Iterator[list[Reading]]:
    """Gather a reading for each table that the block reads to its end. Prose and bare texts have none."""
    readings: list[Reading] = []
    token = _collected_readings.set(readings)
    try:
        yield readings
    finally:
        _collected_readings.reset(token)
