"""The `trends` table: each topic's count and share by calendar period, by a metadata column, or by both."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from topicflow.errors import ConfigError, suggest
from topicflow.exports.statistics import periods
from topicflow.exports.statistics.dependence import Clusters, Dependence
from topicflow.exports.statistics.mentions import (
    ANY,
    COMPLAINT,
    PRAISE,
    SENTIMENTS,
    counts_mentions,
    mentions_to_count,
    shows_mentions,
)
from topicflow.exports.statistics.shares import clustered_interval, mean_interval, wilson
from topicflow.exports.statistics.shifts import Shift, find_shifts, find_worsening
from topicflow.readers.document import as_text
from topicflow.store.manifest import Manifest
from topicflow.support.notices import notify

if TYPE_CHECKING:
    from topicflow.exports.tables import Tables

# The columns that every form of the table has.
_TOPIC_COLUMNS = ["topic", "name", "count", "total", "share", "low", "high"]

# The columns that a project with opinions gains: the documents that mention a topic at all, and with each sentiment.
_MENTION_COLUMNS = ["mentions", *SENTIMENTS]

# Empty periods are listed, so that a chart shows the gap; but one mistyped year must not add thousands.
_MAX_FILLED_PERIODS = 1000

# More than the groups of a chart.
_CACHED_ROWS = 256

# A period's first day and a group. Either is None where the table is not split that way.
_Cell = tuple[date | None, str | None]


@dataclass(frozen=True, slots=True)
class _Document:
    """A document as the trends see it. It has `shares` and `mentions` only where those are counted."""

    row: int
    moment: periods.Moment | None
    groups: list[str | None]
    topic: int
    shares: list[dict] | None
    mentions: list[dict]


class _TopicCounts:
    """Each topic's number of documents and its weight, in each period and group.

    A document counts once, for its main topic. Its weight of 1 is shared among the topics of its segments.
    With a `sentiment`, or `ANY`, it counts and weighs 1 for each topic that it mentions so.
    """

    def __init__(
        self, manifest: Manifest, documents: list[_Document], clusters: Clusters | None, sentiment: str | None
    ) -> None:
        self.sentiment = sentiment
        self.has_opinions = manifest.resolved.has_opinions
        self.topics = manifest.counted_topics
        self.index_of_topic = {topic.id: index for index, topic in enumerate(self.topics)}
        n_topics = len(self.topics)
        self.counts: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics, int))
        self.weights: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics))
        self.squared_weights: dict[_Cell, np.ndarray] = defaultdict(lambda: np.zeros(n_topics))
        self.by_segment = manifest.resolved.unit == "segment" and not sentiment
        self._cluster_of_row: dict[int, int] = {}
        if clusters:
            self._cluster_of_row = dict(zip([d.row for d in documents], clusters.numbers.tolist(), strict=True))
        self._members: dict[_Cell, list[_Document]] = defaultdict(list)

    def add(self, start: date | None, document: _Document) -> None:
        """Count a document in the period that begins on `start`, once for each of its groups."""
        parts = self._parts(document)
        counted = [part["topic"] for part in parts] if self.sentiment else [document.topic]
        for group in document.groups:
            self._members[start, group].append(document)
            counts = self.counts[start, group]
            for topic in counted:
                counts[self.index_of_topic[topic]] += 1
            for part in parts:
                index = self.index_of_topic[part["topic"]]
                self.weights[start, group][index] += part["share"]
                if self.by_segment:
                    self.squared_weights[start, group][index] += part["share"] ** 2

    def total(self, start: date | None, group: str | None) -> int:
        """Return the number of documents in one period and group."""
        return len(self._members[start, group])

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
        total = self.total(start, group)
        denominator = max(total, 1)
        if self.by_segment:
            lows, highs = mean_interval(weights, self.squared_weights[start, group], denominator)
        else:
            lows, highs = wilson(weights, denominator)
        lows, highs = self._widened(self._members[start, group], lows, highs)
        estimates = np.round([weights / denominator, lows, highs], 4).T.tolist()
        splits = self._mention_counts(start, group).T.tolist()
        for topic, count, (share, low, high), split in zip(self.topics, counts, estimates, splits, strict=True):
            row: dict[str, Any] = {"topic": topic.id, "name": topic.name, "count": count, "total": total}
            row.update(share=share if total else None, low=None, high=None)
            if total and not np.isnan(low):
                row.update(low=low, high=high)
            if self.has_opinions:
                row.update(zip(_MENTION_COLUMNS, split, strict=True))
            yield row

    def verdicts(self, starts: list[date], group: str | None) -> Iterator[list[dict[str, Any]]]:
        """Yield each topic's `trend`, and whether it is `worse`, as they stood at the end of each period in turn."""
        weights = np.array([self.weights[start, group] for start in starts])
        totals = np.array([self.total(start, group) for start in starts], float)
        mentions = np.array([self._mention_counts(start, group) for start in starts], float)
        complaints, praise = (mentions[:, _MENTION_COLUMNS.index(sentiment)] for sentiment in (COMPLAINT, PRAISE))
        for end in range(1, len(starts) + 1):
            shifts: list[Shift | None] = [None] * len(self.topics)
            rises = shifts
            if totals[end - 1]:
                shifts = find_shifts(weights[:end], totals[:end] if self.sentiment else None)
                if self.has_opinions:
                    rises = find_worsening(complaints[:end], praise[:end], totals[:end])
            yield [
                {"trend": shift and shift.trend} | ({"worse": bool(rise)} if self.has_opinions else {})
                for shift, rise in zip(shifts, rises, strict=True)
            ]

    def _mention_counts(self, start: date | None, group: str | None) -> np.ndarray:
        """Return one period and group's `_MENTION_COLUMNS`, of shape (columns, topics)."""
        mentions = (mention for document in self._members[start, group] for mention in document.mentions)
        counts = np.zeros((len(_MENTION_COLUMNS), len(self.topics)), int)
        for (topic, sentiment), count in Counter(map(itemgetter("topic", "sentiment"), mentions)).items():
            columns = [0, _MENTION_COLUMNS.index(sentiment)] if sentiment else [0]
            counts[columns, self.index_of_topic[topic]] += count
        return counts

    def _parts(self, document: _Document) -> list[dict]:
        """Return each of a document's topics, with its weight as `share`."""
        if not self.sentiment:
            return document.shares or [{"topic": document.topic, "share": 1}]
        mentions = (mention for mention in document.mentions if self.sentiment in (ANY, mention["sentiment"]))
        return [{"topic": mention["topic"], "share": 1} for mention in mentions]

    def _widened(self, members: list[_Document], lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Widen the intervals of one period and group for its clusters. Several documents of one cluster get NaN."""
        if not self._cluster_of_row:
            return lows, highs
        labels = [self._cluster_of_row[document.row] for document in members]
        _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) == len(members):
            return lows, highs
        if len(sizes) == 1:
            return np.full_like(lows, np.nan), np.full_like(highs, np.nan)
        sums = np.zeros((len(sizes), len(self.topics)))
        for cluster, document in zip(clusters, members, strict=True):
            for part in self._parts(document):
                sums[cluster, self.index_of_topic[part["topic"]]] += part["share"]
        clustered_lows, clustered_highs = clustered_interval(sums, sizes)
        return np.minimum(lows, clustered_lows), np.maximum(highs, clustered_highs)


def trend_shards(tables: "Tables", sentiment: str | None = None) -> Iterator[pa.Table]:
    """Yield each shard's live rows with the columns that `trend_rows` reads. `row` counts across the shards."""
    start = 0
    mentions = ["mentions"] if sentiment or shows_mentions(tables.manifest) else []
    for table in tables.shard_tables(["date", "meta"], ["topic", "shares", *mentions]):
        yield table.append_column("row", pa.array(np.arange(start, start + len(table))))
        start += len(table)


def trend_columns(manifest: Manifest, period: str | None, by: str | None) -> list[str]:
    """Return the columns of the table that `trend_rows` builds for these options."""
    columns = ["group", *_TOPIC_COLUMNS] if by else list(_TOPIC_COLUMNS)
    has_opinions = manifest.resolved.has_opinions
    if has_opinions:
        columns += _MENTION_COLUMNS
    if by and not period:
        return columns
    return ["period", "start", *columns, "partial", "trend", *(["worse"] if has_opinions else [])]


def trend_rows(
    manifest: Manifest,
    tables: Iterable[pa.Table],
    period: str | None,
    by: str | None,
    dependence: Dependence | None = None,
    sentiment: str | None = None,
) -> list[dict]:
    """Build the rows of the `trends` table from `trend_shards`. A caller that shows the intervals gives `dependence`.

    `by` alone gives groups and no periods. `period` may be "auto", which it is when neither is given.
    With a `sentiment`, only the documents that mention a topic so count for it.
    """
    sentiment = mentions_to_count(manifest, sentiment)
    if period not in (None, "auto", *periods.PERIODS):
        raise ConfigError(f"There is no period {period!r}. {suggest(period, ['auto', *periods.PERIODS])}")
    zone = ZoneInfo(manifest.config["trends"]["timezone"])
    is_by_group_alone = bool(by and not period)
    with_shares = manifest.resolved.unit == "segment"
    documents = _read_documents(tables, by, None if is_by_group_alone else zone, with_shares=with_shares)
    documents = _without_ignored_topics(documents, manifest)
    if is_by_group_alone:
        return _rows_by_group(
            _TopicCounts(manifest, documents, _clusters(dependence, documents, by), sentiment), documents
        )

    moments = [document.moment for document in documents if document.moment]
    if not moments:
        notify("No row has a date, so there are no trends over time. Name a date column with --date, or use --by.")
        return []
    if period is None or period == "auto":
        period = periods.suitable_period(moments)

    counts = _TopicCounts(manifest, documents, _clusters(dependence, documents, by), sentiment)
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


def natural_order(group: str) -> tuple:
    """A sort key that puts numbers in order of size, and then texts, with "Ward 2" before "Ward 10"."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", group):
        return (0, float(group), group)
    # Splitting on a group puts the digits at the odd places.
    pieces = re.split(r"([0-9]+)", group.casefold())
    return (1, [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)], group)


def _clusters(dependence: Dependence | None, documents: list[_Document], by: str | None) -> Clusters | None:
    """Find the clusters of documents that matter when their dates, or their groups in `by`, are compared."""
    if dependence is None or not documents:
        return None
    compared: list[list] = []
    if by:
        compared.append([tuple(document.groups) for document in documents])
    if any(document.moment for document in documents):
        compared.append([document.moment and document.moment.start for document in documents])
    return dependence.clusters(np.array([document.row for document in documents]), compared, [by] if by else [])


def _rows_by_group(counts: _TopicCounts, documents: list[_Document]) -> list[dict]:
    """Build a row for each group and topic, over all time."""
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
    """Yield a row for each period, group and topic, which says if the topic was surging or fading by then."""
    earliest = min(moments, key=lambda moment: moment.start)
    latest = max(moments, key=lambda moment: moment.end)
    groups = counts.groups()
    starts = _with_empty_periods(counts.period_starts(), period)
    verdicts = {group: counts.verdicts(starts, group) for group in groups}
    for start in starts:
        partial = periods.is_partial(start, period, earliest, latest, now)
        for group in groups:
            cell: dict[str, Any] = {"period": periods.label(start, period), "start": start.isoformat()}
            if grouped:
                cell["group"] = group
            for topic_row, verdict in zip(counts.topic_rows(start, group), next(verdicts[group]), strict=True):
                yield {**cell, **topic_row, "partial": partial, **verdict}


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
    columns = ["row", "date", "topic"]
    if by:
        columns.append("meta")
    if with_shares:
        columns.append("shares")

    documents = []
    metadata_columns: dict[str, None] = {}

    # The report gives one column at a time, so most rows repeat another's metadata.
    @lru_cache(maxsize=_CACHED_ROWS)
    def groups_in(meta: str) -> list[str | None]:
        metadata = json.loads(meta)
        metadata_columns.update(dict.fromkeys(metadata))
        return groups_of(metadata.get(by))

    for table in tables:
        mentions = ["mentions"] if "mentions" in table.column_names else []
        for row in table.select([*columns, *mentions]).to_pylist():
            groups = groups_in(row.get("meta", "{}"))
            if row["topic"] is None:
                continue
            moment = periods.moment(row["date"], zone) if zone and row["date"] else None
            documents.append(
                _Document(row["row"], moment, groups, row["topic"], row.get("shares"), row.get("mentions", []))
            )

    if by and by not in metadata_columns:
        advice = "The input had no columns but its text, id and date."
        if metadata_columns:
            advice = suggest(by, metadata_columns)
        raise ConfigError(f"There is no metadata column {by!r}. {advice}")
    return documents


def _without_ignored_topics(documents: list[_Document], manifest: Manifest) -> list[_Document]:
    """Leave out ignored topics, and the documents that count for no other. The remaining segments make up a whole."""
    ignored = {topic.id for topic in manifest.live_topics if topic.ignored}
    if not ignored:
        return documents
    counted = []
    for document in documents:
        mentions = [mention for mention in document.mentions if mention["topic"] not in ignored]
        if document.topic not in ignored or (mentions and counts_mentions(manifest)):
            parts = [part for part in document.shares or [] if part["topic"] not in ignored]
            total = sum(part["share"] for part in parts)
            shares = [part | {"share": part["share"] / total} for part in parts]
            counted.append(replace(document, shares=shares, mentions=mentions))
    return counted


def groups_of(value: Any) -> list[str | None]:
    """Return the groups that a metadata value puts a row in: one for each tag of a list, and None for a blank."""
    if isinstance(value, str):
        return [value.strip() or None]
    if not isinstance(value, list):
        return [as_text(value).strip() or None]
    return list(dict.fromkeys(as_text(tag).strip() or None for tag in value)) or [None]
