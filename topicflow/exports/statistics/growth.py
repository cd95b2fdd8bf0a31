"""The `growth` table: the topics that are rising or falling now, which the report, the digest and the log all show."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from topicflow.exports.sizes import weighted_segments
from topicflow.exports.statistics import periods
from topicflow.exports.statistics.mentions import ANY, counts_mentions
from topicflow.exports.statistics.shifts import Shift, can_tell, find_shifts
from topicflow.store.manifest import Manifest, Topic

if TYPE_CHECKING:
    from topicflow.exports.tables import Tables

GROWTH_COLUMNS = ["topic", "name", "trend", "since", "count", "total", "share", "before"]


@dataclass(frozen=True)
class Chronology:
    """The order of a version's live rows in time: by day, or if most have no date, by the refresh that brought them.

    Attributes:
        periods: Each row's period, numbered from 0, or -1 if it has none. Of shape (rows,).
        days: Each period's day, or None for each if the periods are refreshes.
    """

    periods: np.ndarray
    days: list[date | None]


@dataclass(frozen=True)
class Growth:
    """Which topics are rising or falling.

    Attributes:
        rows: A row of `GROWTH_COLUMNS` for each, the largest change first.
        n_documents: How many documents were looked at, or 0 if they are too few or too close in time to tell.
    """

    rows: list[dict[str, Any]]
    n_documents: int

    def of(self, trend: str) -> list[dict[str, Any]]:
        """Return the rows with this trend."""
        return [row for row in self.rows if row["trend"] == trend]


def topic_growth(tables: "Tables") -> Growth:
    """Test the share of each topic that is not ignored, over all of a version's documents."""
    order = chronology(tables)
    topics = tables.manifest.counted_topics
    if counts_mentions(tables.manifest):
        counts = tables.mentions.counts(ANY, order.periods, (len(order.days), len(topics)))
        totals = tables.mentions.totals(order.periods, len(order.days))
    else:
        counts, totals = _weights(tables, order)[:, [topic.id for topic in topics]], None

    sizes = counts.sum(axis=1) if totals is None else totals
    if not topics or not can_tell(sizes):
        return Growth([], 0)
    shifts = zip(topics, find_shifts(counts, totals), strict=True)
    rows = [_row(topic, shift, order.days[shift.start]) for topic, shift in shifts if shift]
    return Growth(sorted(rows, key=lambda row: -abs(row["share"] - row["before"])), round(sizes.sum()))


def _weights(tables: "Tables", order: Chronology) -> np.ndarray:
    """Divide each document among its topics, and return the sums, of shape (periods, topic ids)."""
    counts = np.zeros((len(order.days), len(tables.manifest.topics)))
    first_row = 0
    column = "segments" if tables.manifest.resolved.unit == "segment" else "topic"
    for shard in tables.shard_tables([], [column]):
        if column == "segments":
            parts = weighted_segments(shard["segments"])
        else:
            parts = pa.table({"row": np.arange(len(shard)), "topic": shard["topic"], "weight": np.ones(len(shard))})
            parts = parts.drop_null()
        part_periods = order.periods[first_row + parts["row"].to_numpy()]
        parts = parts.filter(part_periods >= 0)
        np.add.at(counts, (part_periods[part_periods >= 0], parts["topic"].to_numpy()), parts["weight"].to_numpy())
        first_row += len(shard)
    return counts


def in_words(row: dict[str, Any]) -> str:
    """Give the evidence of a row of the table, as in "17% of the 540 documents since 1 July 2024; before, 4%"."""
    documents = f"{row['total']:,} documents"
    span = f"{documents} since {periods.day_in_words(row['since'])}" if row["since"] else f"latest {documents}"
    return f"{shift_percent(row['share'])} of the {span}; before, {shift_percent(row['before'])}"


def chronology(tables: "Tables") -> Chronology:
    """Put a version's rows in order of time. A stray date, or one that is coarser than most, gives no place."""
    shards = tables.shard_tables(["date"], ["topic"])
    dates = [iso for shard in shards for iso in shard["date"].to_pylist()]
    n_rows_by_date = Counter(filter(None, dates))
    if 2 * n_rows_by_date.total() <= len(dates):
        return _by_arrival(tables.manifest)

    zone = ZoneInfo(tables.manifest.config["trends"]["timezone"])
    moment_of = {iso: periods.moment(iso, zone) for iso in sorted(n_rows_by_date)}
    moments = periods.without_strays([moment for iso, moment in moment_of.items() for _ in range(n_rows_by_date[iso])])
    precision = Counter(moment.precision or "day" for moment in moments).most_common(1)[0][0]
    day_of = {
        iso: periods.start_of(moment.start.date(), precision)
        for iso, moment in moment_of.items()
        if moment.fits_in(precision) and moments[0].start <= moment.start <= moments[-1].start
    }
    days = sorted(set(day_of.values()))
    position = {day: number for number, day in enumerate(days)}
    return Chronology(np.array([position[day_of[iso]] if iso in day_of else -1 for iso in dates], int), list(days))


def _by_arrival(manifest: Manifest) -> Chronology:
    """Make one period of the rows that the topics were fitted on, and one of each later batch."""
    row_periods: list[int] = []
    n_batches = 0
    for shard in manifest.shards:
        for batch in shard.arrivals():
            n_batches += shard.since_fit
            row_periods.extend([n_batches if shard.since_fit else 0] * len(batch))
    return Chronology(np.array(row_periods, int), [None] * (n_batches + 1))


def _row(topic: Topic, shift: Shift, since: date | None) -> dict[str, Any]:
    return {
        "topic": topic.id,
        "name": topic.name,
        "trend": shift.trend,
        "since": since and since.isoformat(),
        "count": round(shift.count),
        "total": round(shift.total),
        "share": round(shift.share, 4),
        "before": round(shift.before, 4),
    }


def shift_percent(share: float) -> str:
    """Format a share as a percentage, with a decimal if it is small."""
    return f"{share:.1%}" if 0 < share < 0.02 else f"{share:.0%}"
