"""The `trends` table: each topic's count and share by calendar period, by a metadata column, or by both."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from topicflow.describe import periods
from topicflow.describe.trends import HISTORY, mean_interval, shifts, wilson
from topicflow.errors import ConfigError, suggest
from topicflow.notices import notify
from topicflow.readers.values import as_text
from topicflow.store.manifest import Manifest

# The columns of the input, and of its assignment, that `trend_rows` reads.
INPUT_COLUMNS = ["date", "meta"]
RESULT_COLUMNS = ["topic", "shares"]

# The columns that every form of the table has.
_TOPIC_COLUMNS = ["topic", "name", "count", "total", "share", "low", "high"]

# Empty periods are listed, so that a chart shows the gap; but one mistyped year must not add thousands.
_MAX_FILLED_PERIODS = 1000

# A period's first day and a group. Either is None where the table is not split that way.
_Cell = tuple[date | None, str | None]


@dataclass(frozen=True, slots=True)
class _Document:
    """A document as the trends see it. It has `shares` only where long documents are modelled as segments."""

    moment: periods.Moment | None
    groups: list[str | None]
    topic: int
    shares: list[dict] | None


class _TopicCounts:
    """Each topic's number of documents and its weight, in each period and group.

    A document counts once, for its main topic. Its weight of 1 is shared among the topics of its segments.
    """

    def __init__(self, manifest: Manifest) -> None:
        self.topics = manifest.counted_topics
        self.index_of_topic = {topic.id: index for index, topic in enumerate(self.topics)}
        n_topics = len(self.topics)
        self.counts: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics, int))
        self.weights: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics))
        self.squared_weights: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics))
        self.by_segment = manifest.settled.unit == "segment"

    def add(self, start: date | None, document: _Document) -> None:
        """Count a document in the period that begins on `start`, once for each of its groups."""
        shares = document.shares or [{"topic": document.topic, "share": 1}]
        for group in document.groups:
            self.counts[start, group][self.index_of_topic[document.topic]] += 1
            for part in shares:
                index = self.index_of_topic[part["topic"]]
                self.weights[start, group][index] += part["share"]
                if self.by_segment:
                    self.squared_weights[start, group][index] += part["share"] ** 2

    def groups(self) -> list[str | None]:
        """Return the groups in natural order, with None last."""
        groups = {group for _, group in self.counts}
        return sorted(groups, key=lambda group: (group is None, natural_order(group or "")))

    def period_starts(self) -> list[date]:
        """Return the first day of each period that has been counted, in order."""
        return sorted({start for start, _ in self.counts if start})

    def topic_rows(self, start: date | None, group: str | None) -> Iterator[dict[str, Any]]:
        """Yield each topic's count, share and 95% interval in one period and group."""
        counts = self.counts[start, group].tolist()
        weights = self.weights[start, group]
        total = sum(counts)
        denominator = max(total, 1)
        if self.by_segment:
            lows, highs = mean_interval(weights, self.squared_weights[start, group], denominator)
        else:
            lows, highs = wilson(weights, denominator)
        estimates = np.round([weights / denominator, lows, highs], 4).T.tolist()
        for topic, count, (share, low, high) in zip(self.topics, counts, estimates, strict=True):
            row: dict[str, Any] = {"topic": topic.id, "name": topic.name, "count": count, "total": total}
            if total:
                row.update(share=share, low=low, high=high)
            else:
                row.update(share=None, low=None, high=None)
            yield row


def trend_columns(period: str | None, by: str | None) -> list[str]:
    """Return the columns of the table that `trend_rows` builds for these options."""
    columns = ["group", *_TOPIC_COLUMNS] if by else list(_TOPIC_COLUMNS)
    if by and not period:
        return columns
    return ["period", "start", *columns, "partial", "trend"]


def trend_rows(manifest: Manifest, tables: Iterable[pa.Table], period: str | None, by: str | None) -> list[dict]:
    """Build the rows of the `trends` table from shards with `INPUT_COLUMNS` and `RESULT_COLUMNS`.

    `by` alone gives groups and no periods. `period` may be "auto", which it is when neither is given.
    """
    if period not in (None, "auto", *periods.PERIODS):
        raise ConfigError(f"There is no period {period!r}. {suggest(period, ['auto', *periods.PERIODS])}")
    zone = ZoneInfo(manifest.config["trends"]["timezone"])
    is_by_group_alone = bool(by and not period)
    with_shares = manifest.settled.unit == "segment"
    documents = _read_documents(tables, by, None if is_by_group_alone else zone, with_shares=with_shares)
    documents = _without_ignored_topics(documents, manifest)
    if is_by_group_alone:
        return _rows_by_group(manifest, documents)

    moments = [document.moment for document in documents if document.moment]
    if not moments:
        notify("No row has a date, so there are no trends over time. Name a date column with --date, or use --by.")
        return []
    if period is None or period == "auto":
        period = periods.suitable_period(moments)

    counts = _TopicCounts(manifest)
    counted_moments = []
    for document in documents:
        moment = document.moment
        if moment and moment.fits_in(period):
            counts.add(periods.start_of(moment.start.date(), period), document)
            counted_moments.append(moment)

    left_out = len(documents) - len(counted_moments)
    if left_out:
        notify(f"{left_out} row(s) are not in the trends: they have no date, or one too coarse to place in a {period}.")
    if not counted_moments:
        return []
    now = periods.moment(manifest.created, zone).start
    return list(_rows_by_period(counts, period, counted_moments, now, grouped=bool(by)))


def overall_rows(manifest: Manifest, tables: Iterable[pa.Table]) -> list[dict]:
    """Build a row for each topic with its share of the whole corpus, counted as its share of a period is."""
    documents = _read_documents(tables, None, None, with_shares=manifest.settled.unit == "segment")
    return _rows_by_group(manifest, _without_ignored_topics(documents, manifest))


def natural_order(group: str) -> tuple:
    """A sort key that puts numbers in order of size, and then texts, with "Ward 2" before "Ward 10"."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", group):
        return (0, float(group), group)
    # Splitting on a group puts the digits at the odd places.
    pieces = re.split(r"([0-9]+)", group.casefold())
    return (1, [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)], group)


def _rows_by_group(manifest: Manifest, documents: list[_Document]) -> list[dict]:
    """Build a row for each group and topic, over all time."""
    counts = _TopicCounts(manifest)
    for document in documents:
        counts.add(None, document)
    rows = []
    for group in counts.groups():
        for topic_row in counts.topic_rows(None, group):
            rows.append({"group": group, **topic_row})
    return rows


def _rows_by_period(
    counts: _TopicCounts, period: str, moments: list[periods.Moment], now: datetime, *, grouped: bool
) -> Iterator[dict]:
    """Yield a row for each period, group and topic, which says if the topic is surging or fading."""
    earliest = min(moments, key=lambda moment: moment.start)
    latest = max(moments, key=lambda moment: moment.end)
    groups = counts.groups()
    recent_weights: dict[str | None, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=HISTORY))
    for start in _with_empty_periods(counts.period_starts(), period):
        partial = periods.is_partial(start, period, earliest, latest, now)
        for group in groups:
            weights = counts.weights[start, group]
            history = np.array(recent_weights[group]).reshape(-1, len(weights))
            trends = shifts(weights, history)
            if weights.any():
                recent_weights[group].append(weights)

            cell: dict[str, Any] = {"period": periods.label(start, period), "start": start.isoformat()}
            if grouped:
                cell["group"] = group
            for topic_row, trend in zip(counts.topic_rows(start, group), trends, strict=True):
                yield {**cell, **topic_row, "partial": partial, "trend": trend}


def _with_empty_periods(starts: list[date], period: str) -> list[date]:
    """Fill the gaps between the periods that have documents, unless that would add very many."""
    filled = list(periods.starts_between(starts[0], starts[-1], period))
    if len(filled) > max(_MAX_FILLED_PERIODS, 2 * len(starts)):
        return starts
    return filled


def _read_documents(
    tables: Iterable[pa.Table], by: str | None, zone: ZoneInfo | None, *, with_shares: bool
) -> list[_Document]:
    """Read the documents that have a topic, and check that the metadata has the column `by`.

    With no `zone`, their dates are not needed, and are not parsed.
    """
    columns = ["date", "topic"]
    if by:
        columns.append("meta")
    if with_shares:
        columns.append("shares")

    documents = []
    metadata_columns: dict[str, None] = {}
    for table in tables:
        for row in table.select(columns).to_pylist():
            metadata = json.loads(row["meta"]) if by else {}
            metadata_columns.update(dict.fromkeys(metadata))
            if row["topic"] is None:
                continue
            moment = periods.moment(row["date"], zone) if zone and row["date"] else None
            documents.append(_Document(moment, groups_of(metadata.get(by)), row["topic"], row.get("shares")))

    if by and by not in metadata_columns:
        advice = "The input had no columns but its text, id and date."
        if metadata_columns:
            advice = suggest(by, metadata_columns)
        raise ConfigError(f"There is no metadata column {by!r}. {advice}")
    return documents


def _without_ignored_topics(documents: list[_Document], manifest: Manifest) -> list[_Document]:
    """Leave out the documents of ignored topics. In the others, the remaining segments make up the whole."""
    ignored = {topic.id for topic in manifest.live_topics if topic.ignored}
    if not ignored:
        return documents
    counted = []
    for document in documents:
        if document.topic not in ignored:
            parts = [part for part in document.shares or [] if part["topic"] not in ignored]
            total = sum(part["share"] for part in parts)
            counted.append(replace(document, shares=[part | {"share": part["share"] / total} for part in parts]))
    return counted


def groups_of(value: Any) -> list[str | None]:
    """Return the groups that a metadata value puts a row in: one for each tag of a list, and None for a blank."""
    tags = value if isinstance(value, list) else [value]
    if not tags:
        tags = [None]
    groups = [as_text(tag).strip() or None for tag in tags]
    return list(dict.fromkeys(groups))
