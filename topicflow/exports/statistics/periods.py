"""Calendar periods. Weeks start on Monday, as in ISO 8601."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

# From finest to coarsest.
PERIODS = ("day", "week", "month", "quarter", "year", "decade")
# The lengths of the periods that are whole months.
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
# Exact for days and weeks, and typical for the others.
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365, "decade": 3652}
# The lengths of "2024", "2024-03" and "2024-03-31".
_ISO_LENGTHS = {"year": 4, "month": 7, "day": 10}

# A chart of more periods than this is hard to read.
_MAX_PERIODS = 60
# A period with fewer rows than this has shares that are mostly noise.
_MIN_ROWS_PER_PERIOD = 5
# However few the rows, a year of them may be shown by month.
_ALWAYS_ALLOWED_PERIODS = 12
# The first and last rows of a whole period still fall a little way inside it: up to one part in this many.
_SLACK_DIVISOR = 12
# A stray date is this many times the others' whole span away from them, and over two years, so that no pause is one.
_STRAY_SPANS = 3
_MIN_STRAY_DAYS = 731


class Moment(NamedTuple):
    """When a row happened. `precision` is the period that its date names, or None if it has a time of day."""

    start: datetime
    precision: str | None

    def fits_in(self, period: str) -> bool:
        """Whether the date is precise enough to be placed in a period of this length."""
        return _DAYS[self.precision or "day"] <= _DAYS[period]

    @property
    def end(self) -> datetime:
        """The end of the year, month or day that the date names. A time of day ends as it starts."""
        if not self.precision:
            return self.start
        return _midnight(following(self.start.date(), self.precision))


def moment(iso: str, zone: tzinfo) -> Moment:
    """Parse an ISO 8601 year, month, day or time. A time with an offset is moved to `zone`; any other is as written."""
    precision = next((period for period, length in _ISO_LENGTHS.items() if length == len(iso)), None)
    if precision == "year":
        iso += "-01-01"
    elif precision == "month":
        iso += "-01"
    start = datetime.fromisoformat(iso)
    if start.tzinfo:
        # The calendar's first and last days, with which databases mean "never", may not exist in another zone.
        with suppress(OverflowError):
            start = start.astimezone(zone)
    return Moment(start.replace(tzinfo=None), precision)


def start_of(day: date, period: str) -> date:
    """The first day of the period that has this day in it."""
    if period == "decade":
        return date(max(1, day.year // 10 * 10), 1, 1)
    if period in _MONTHS:
        months_into_period = (day.month - 1) % _MONTHS[period]
        return date(day.year, day.month - months_into_period, 1)
    if period == "week":
        return day - timedelta(day.weekday())
    return day


def following(start: date, period: str) -> date:
    """The start of the next period. The calendar's last period has none, and ends on its last day."""
    try:
        if period not in _MONTHS:
            return start + timedelta(_DAYS[period])
        years, month = divmod(start.month - 1 + _MONTHS[period], 12)
        return start_of(date(start.year + years, month + 1, 1), period)
    except (OverflowError, ValueError):
        return date.max


def label(start: date, period: str) -> str:
    """The name of the period that starts on this day, such as "2024-W05", "2024-03", "2024-Q1" or "2020s"."""
    if period == "week":
        year, week, _ = start.isocalendar()
        return f"{year:04}-W{week:02}"
    if period == "decade":
        return f"{start.year // 10}0s"
    if period == "quarter":
        return f"{start.year:04}-Q{(start.month + 2) // 3}"
    return start.isoformat()[: _ISO_LENGTHS[period]]


def starts_between(first: date, last: date, period: str) -> Iterator[date]:
    """The start of every period from the one that starts on `first` to the one that has `last` in it."""
    start = first
    while start <= last and start < date.max:
        yield start
        start = following(start, period)


def without_strays(moments: list[Moment]) -> list[Moment]:
    """The moments in order, without outliers that lie far from the middle half, such as 1970 for "unknown"."""
    ordered = sorted(moments, key=lambda when: when.start)
    days = [when.start.toordinal() for when in ordered]
    first = (len(days) + 1) // 4
    last = len(days) - 1 - first
    while True:
        longest_gap = max(_MIN_STRAY_DAYS, _STRAY_SPANS * (days[last] - days[first]))
        if first > 0 and days[first] - days[first - 1] <= longest_gap:
            first -= 1
        elif last < len(days) - 1 and days[last + 1] - days[last] <= longest_gap:
            last += 1
        else:
            return ordered[first : last + 1]


def suitable_period(moments: list[Moment]) -> str:
    """The finest period that most of the dates are precise enough for, and that gives few enough periods to read."""
    moments = without_strays(moments)
    starts = [when.start for when in moments]
    # Nor should a thin tail of early or late dates set the span.
    n_outliers = len(starts) // 100
    span_in_days = (starts[-1 - n_outliers] - starts[n_outliers]).days
    max_periods = min(_MAX_PERIODS, max(_ALWAYS_ALLOWED_PERIODS, len(moments) // _MIN_ROWS_PER_PERIOD))
    for period in PERIODS:
        if span_in_days > max_periods * _DAYS[period]:
            continue
        n_precise_enough = sum(when.fits_in(period) for when in moments)
        if 2 * n_precise_enough > len(moments):
            return period
    return "decade"


def is_partial(start: date, period: str, first: Moment, last: Moment, now: datetime) -> bool:
    """Whether the data, which run from `first` to `last`, begin or end well inside a period, or it is not over."""
    period_start = _midnight(start)
    period_end = _midnight(following(start, period))
    slack = (period_end - period_start) / _SLACK_DIVISOR
    data_begin_late = first.start - period_start > slack
    data_end_early = period_end - last.end > slack
    return data_begin_late or data_end_early or period_end > now


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def day_in_words(iso: str) -> str:
    """Write the day of an ISO date or time as in "3 March 2026", or as much of it as the date gives."""
    if len(iso) == len("YYYY"):
        return iso
    if len(iso) == len("YYYY-MM"):
        return day_in_words(f"{iso}-01").removeprefix("1 ")
    when = date.fromisoformat(iso[: len("YYYY-MM-DD")])
    return f"{when.day} {when:%B} {when.year}"
