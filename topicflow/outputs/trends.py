"""The `trends` table: each topic's count and share by calendar period, by a metadata column, or by both."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from topicflow.describe import periods
from topicflow.describe.trends import HISTORY, shifts, wilson
from topicflow.errors import ConfigError, suggest
from topicflow.notices import notify
from topicflow.readers.values import as_text
from topicflow.store.manifest import Manifest

INPUTS, RESULTS = ["date", "meta"], ["topic", "shares"]
_FIGURES = ["topic", "name", "count", "total", "share", "low", "high"]
# Empty periods are listed, so that a chart shows the gap; but one mistyped year must not add thousands.
_MOST_FILLED = 1000


class Entry(NamedTuple):
    moment: periods.Moment | None
    groups: list[str | None]
    topic: int
    shares: list[dict] | None


def trend_columns(period: str | None, by: str | None) -> list[str]:
    dated = bool(period or not by)
    return [*["period", "start"] * dated, *["group"] * bool(by), *_FIGURES, *["partial", "trend"] * dated]


def trend_rows(manifest: Manifest, tables: Iterable[pa.Table], period: str | None, by: str | None) -> list[dict]:
    """`by` alone gives no periods. `period` may be "auto", which it is when neither is given."""
    if period not in (None, "auto", *periods.PERIODS):
        raise ConfigError(f"There is no period {period!r}. {suggest(period, ['auto', *periods.PERIODS])}")
    zone = ZoneInfo(manifest.config["trends"]["timezone"])
    entries = list(_entries(tables, by, zone, mixed=manifest.settled.unit == "segment"))
    tally = Tally(manifest)
    if by and not period:
        for entry in entries:
            tally.add(None, entry)
        return [{"group": group} | row for group in tally.groups for row in tally.figures(None, group)]
    moments = [entry.moment for entry in entries if entry.moment]
    if not moments:
        notify("No row has a date, so there are no trends over time. Name a date column with --date, or use --by.")
        return []
    period = periods.suitable_period(moments) if period in (None, "auto") else period
    for entry in entries:
        if entry.moment and entry.moment.fits_in(period):
            tally.add(periods.start_of(entry.moment.start.date(), period), entry)
    moments = [own for own in moments if own.fits_in(period)]
    if left_out := len(entries) - len(moments):
        notify(f"{left_out} row(s) are not in the trends: they have no date, or one too coarse to place in a {period}.")
    now = periods.moment(manifest.created, zone).start
    return list(_over_time(tally, period, moments, now, grouped=bool(by))) if moments else []


def _over_time(
    tally: "Tally", period: str, moments: list[periods.Moment], now: datetime, *, grouped: bool
) -> Iterator[dict]:
    starts = sorted({start for start, _ in tally.counts if start})
    filled = list(periods.starts_between(starts[0], starts[-1], period))
    starts = filled if len(filled) <= max(_MOST_FILLED, 2 * len(starts)) else starts
    first, last = min(moments, key=lambda own: own.start), max(moments, key=lambda own: own.end)
    history: dict[str | None, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=HISTORY))
    for start in starts:
        head = {"period": periods.label(start, period), "start": start.isoformat()}
        partial = periods.is_partial(start, period, first, last, now)
        for group in tally.groups:
            weights = tally.weights[start, group]
            trends = shifts(weights, np.array(history[group]).reshape(-1, len(weights)))
            history[group].extend([weights] if weights.any() else [])
            for row, trend in zip(tally.figures(start, group), trends, strict=True):
                yield head | ({"group": group} if grouped else {}) | row | {"partial": partial, "trend": trend}


class Tally:
    """By (period, group): each topic's documents, and its weight. A long document's weight is shared out."""

    def __init__(self, manifest: Manifest) -> None:
        self.topics = manifest.live_topics
        self.position = {topic.id: at for at, topic in enumerate(self.topics)}
        self.counts: dict[tuple[date | None, str | None], np.ndarray] = defaultdict(
            lambda: np.zeros(len(self.topics), int)
        )
        self.weights: dict[tuple[date | None, str | None], np.ndarray] = defaultdict(lambda: np.zeros(len(self.topics)))

    @property
    def groups(self) -> list[str | None]:
        return sorted({group for _, group in self.counts}, key=lambda group: (group is None, group or ""))

    def add(self, start: date | None, entry: Entry) -> None:
        for group in entry.groups:
            self.counts[start, group][self.position[entry.topic]] += 1
            for part in entry.shares or [{"topic": entry.topic, "share": 1}]:
                self.weights[start, group][self.position[part["topic"]]] += part["share"]

    def figures(self, start: date | None, group: str | None) -> Iterator[dict[str, Any]]:
        counts, weights = self.counts[start, group], self.weights[start, group]
        total = int(counts.sum())
        estimates = np.round([weights / max(total, 1), *wilson(weights, max(total, 1))], 4).T.tolist()
        for topic, count, estimate in zip(self.topics, counts.tolist(), estimates, strict=True):
            yield dict(
                zip(_FIGURES, [topic.id, topic.name, count, total, *(estimate if total else [None] * 3)], strict=True)
            )


def _entries(tables: Iterable[pa.Table], by: str | None, zone: ZoneInfo, *, mixed: bool) -> Iterator[Entry]:
    columns: dict[str, None] = {}
    for table in tables:
        for row in table.select(["date", "topic", *["meta"] * bool(by), *["shares"] * mixed]).to_pylist():
            meta = json.loads(row["meta"]) if by else {}
            columns |= dict.fromkeys(meta)
            value = meta.get(by)
            # A list of tags puts a row in each of their groups.
            groups = [
                as_text(item).strip() or None for item in (value or [None] if isinstance(value, list) else [value])
            ]
            if row["topic"] is not None:
                moment = periods.moment(row["date"], zone) if row["date"] else None
                yield Entry(moment, list(dict.fromkeys(groups)), row["topic"], row.get("shares"))
    if by and by not in columns:
        advice = suggest(by, columns) if columns else "The input had no columns but its text, id and date."
        raise ConfigError(f"There is no metadata column {by!r}. {advice}")
