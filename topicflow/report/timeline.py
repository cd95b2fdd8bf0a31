"""The report's trends: the dates that it charts, their period, and the topics that have lately risen or fallen."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.exports.statistics import periods, trends
from topicflow.report.data import ReportData

# A period with fewer documents for each topic draws a line that is mostly noise.
_DOCUMENTS_PER_TOPIC = 5

# A longer period is not worth having if it leaves fewer points than this.
_MIN_PERIODS = 6

# The chart gets only the latest periods, which keeps the page small and quick to draw.
_MAX_PERIODS = 120

# A rise or fall is news for this many periods.
_RECENT_PERIODS = 3


@dataclass(frozen=True)
class Timeline:
    """Topic shares over time.

    Attributes:
        period: Such as "week", or "" if no document has a date.
        rows: The `trends` table.
        first_date: The earliest date that is not a stray one.
        last_date: The latest such date.
        n_strays: The documents left out for a date far from all the others, such as 1970 for "unknown".
        n_undated: The documents left out for having no date, or one too coarse for the period.
    """

    period: str = ""
    rows: list[dict] = field(default_factory=list)
    first_date: str = ""
    last_date: str = ""
    n_strays: int = 0
    n_undated: int = 0

    @property
    def n_earlier_periods(self) -> int:
        """How many periods the page leaves out, for being more than its chart holds."""
        return max(0, len({row["start"] for row in self.rows}) - _MAX_PERIODS)

    @property
    def has_trends(self) -> bool:
        """Whether there is more than one period to compare."""
        return len({row["start"] for row in self.rows}) > 1

    def latest(self, trend: str) -> list[dict]:
        """Return the row of each topic whose latest move in the last few periods was `trend`, largest share first."""
        recent_starts = sorted({row["start"] for row in self.rows if row["total"]})[-_RECENT_PERIODS:]
        moves = {row["topic"]: row for row in self.rows if row["trend"] and row["start"] in recent_starts}
        return sorted((row for row in moves.values() if row["trend"] == trend), key=lambda row: -row["share"])

    def series(self) -> dict:
        """Return the rows as the page's script takes them: the periods once, and lists of values for each topic."""
        listed = {}
        topics: dict[int, dict[str, list]] = {}
        charted = set(sorted({row["start"] for row in self.rows})[-_MAX_PERIODS:])
        for row in self.rows:
            if row["start"] not in charted:
                continue
            listed[row["start"]] = {key: row[key] for key in ("period", "start", "total", "partial")}
            values = topics.setdefault(row["topic"], {"share": [], "low": [], "high": []})
            for key, column in values.items():
                column.append(row[key])
        return {"period": self.period, "periods": list(listed.values()), "topics": topics}


def build_timeline(data: ReportData, period: str | None = None) -> Timeline:
    """Count the topics by period, without stray dates. By default the period is one that gives a readable line."""
    zone = ZoneInfo(data.manifest.config["trends"]["timezone"])
    dates = [date for table in data.sample for date in table["date"].drop_null().to_pylist()]
    if not dates:
        return Timeline()
    moment_of = {date: periods.moment(date, zone) for date in set(dates)}
    moments = periods.without_strays([moment_of[date] for date in dates])
    first = moments[0].start
    last = moments[-1].start
    kept_dates = sorted(date for date, moment in moment_of.items() if first <= moment.start <= last)
    strays = pa.array(moment_of.keys() - kept_dates, pa.string())
    tables = [table.filter(pc.invert(pc.is_in(table["date"], strays))) for table in data.sample]

    if period is None or period == "auto":
        period = _readable_period(moments, len(data.counted_topics))
    rows = trends.trend_rows(data.manifest, tables, period, None, data.dependence)
    n_placed = sum(moment.fits_in(period) for moment in moments)
    return Timeline(
        period=period,
        rows=rows,
        first_date=min(kept_dates, key=lambda date: moment_of[date].start),
        last_date=max(kept_dates, key=lambda date: moment_of[date].start),
        n_strays=len(dates) - len(moments),
        n_undated=sum(map(len, tables)) - n_placed,
    )


def _readable_period(moments: list[periods.Moment], n_topics: int) -> str:
    """Lengthen the period that `export trends` uses until it has enough documents, or too few periods are left."""
    days = Counter(moment.start.date() for moment in moments)
    chosen = periods.suitable_period(moments)
    for period in periods.PERIODS[periods.PERIODS.index(chosen) :]:
        sizes: Counter = Counter()
        for day, n_documents in days.items():
            sizes[periods.start_of(day, period)] += n_documents
        if len(sizes) < _MIN_PERIODS:
            break
        chosen = period
        if median(sizes.values()) >= _DOCUMENTS_PER_TOPIC * n_topics:
            break
    return chosen
