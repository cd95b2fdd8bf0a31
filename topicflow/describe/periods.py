"""Calendar periods. Weeks start on Monday, as in ISO 8601."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

PERIODS = ("day", "week", "month", "quarter", "year", "decade")
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_DAYS = dict(zip(PERIODS, (1, 7, 30, 91, 365, 3652), strict=True))
_MOST_PERIODS, _FEWEST_ROWS = 60, 5


class Moment(NamedTuple):
    """`precision` is the period that the date names: a year, a month or a day. It is None for a time of day."""

    start: datetime
    precision: str | None

    def fits_in(self, period: str) -> bool:
        return _DAYS[self.precision or "day"] <= _DAYS[period]

    @property
    def end(self) -> datetime:
        return datetime.combine(following(self.start.date(), self.precision), time()) if self.precision else self.start


def moment(iso: str, zone: tzinfo) -> Moment:
    """A time with an offset is moved to `zone`. One without is taken as written."""
    precision = {4: "year", 7: "month", 10: "day"}.get(len(iso))
    parsed = datetime.fromisoformat(iso + "-01-01"[len(iso) - 4 :] if precision else iso)
    return Moment((parsed.astimezone(zone) if parsed.tzinfo else parsed).replace(tzinfo=None), precision)


def start_of(day: date, period: str) -> date:
    if period == "decade":
        return date(max(1, day.year // 10 * 10), 1, 1)
    if period in _MONTHS:
        return date(day.year, day.month - (day.month - 1) % _MONTHS[period], 1)
    return day - timedelta(day.weekday() if period == "week" else 0)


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
    if period == "week":
        return "{:04}-W{:02}".format(*start.isocalendar())
    if period == "decade":
        return f"{start.year // 10}0s"
    if period == "quarter":
        return f"{start.year:04}-Q{(start.month + 2) // 3}"
    return start.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]


def starts_between(first: date, last: date, period: str) -> Iterator[date]:
    while first <= last and first < date.max:
        yield first
        first = following(first, period)


def suitable_period(moments: list[Moment]) -> str:
    """The finest that most dates can be placed in, and that cuts the bulk of them into few enough periods."""
    starts = sorted(own.start for own in moments)
    days = (starts[-1 - len(starts) // 100] - starts[len(starts) // 100]).days
    most = min(_MOST_PERIODS, max(12, len(moments) // _FEWEST_ROWS))
    for period in PERIODS:
        if days <= most * _DAYS[period] and 2 * sum(own.fits_in(period) for own in moments) > len(moments):
            return period
    return "decade"


def is_partial(start: date, period: str, first: Moment, last: Moment, now: datetime) -> bool:
    """Whether the data begin or end well inside the period, or the period is not over."""
    opening, closing = (datetime.combine(day, time()) for day in (start, following(start, period)))
    # The first and last rows of a whole period still fall a little way inside it.
    slack = (closing - opening) / 12
    return first.start - opening > slack or closing - last.end > slack or closing > now
