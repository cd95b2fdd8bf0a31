"""The report's data: topics and themes, groups by metadata, and shares over time.

Large corpora are sampled, so the cost is bounded.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.exports.metadata import Cells, read_columns
from topicflow.exports.sharing import SharedTables
from topicflow.exports.statistics import periods, trends
from topicflow.exports.statistics.dependence import Dependence
from topicflow.exports.statistics.formula import check_column, read_column
from topicflow.exports.statistics.mentions import COMPLAINT, PRAISE, counts_mentions, shows_mentions
from topicflow.exports.statistics.observations import Observations
from topicflow.exports.tables import Tables
from topicflow.report.wording import counted
from topicflow.text.cleaning.masking import MASK

# Every refresh writes a report, so the trends and groups of a larger corpus come from a sample.
_MAX_SAMPLE_DOCUMENTS = 40_000

# As many groups as fit side by side in the grid. Smaller ones are counted together.
_MAX_GROUPS = 20

# A column whose values repeat less than this, on average, holds names or ids and not groups.
_MIN_ROWS_PER_GROUP = 5

# A column with a longer value holds free text.
_MAX_GROUP_NAME_LENGTH = 79

# A column with more values is too long a menu, unless a few of them cover most rows.
_MAX_EVEN_GROUPS = 100

# The page's every document carries the value of each column, so a wide table would crowd out the texts.
_FIRST_COLUMNS = 12
_FIRST_NUMERIC_COLUMNS = 4

_DAY = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")

# A period with fewer documents for each topic draws a line that is mostly noise.
_DOCUMENTS_PER_TOPIC = 5

# A longer period is not worth having if it leaves fewer points than this.
_MIN_PERIODS = 6

# The chart gets only the latest periods, which keeps the page small and quick to draw.
_MAX_PERIODS = 120


class ReportData:
    """The data of one version's report. Each attribute is computed once, on first use."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        # The columns that make groups, and for which these tables have no room.
        self.n_columns_left_out = 0
        self.manifest = tables.manifest
        self.with_text = self.manifest.config["report"]["text"]
        self.by_segment = self.manifest.resolved.unit == "segment"
        self.by_mention = counts_mentions(self.manifest)
        self.shows_mentions = shows_mentions(self.manifest)
        self.has_opinions = bool(self.manifest.resolved.has_opinions)
        self.sample_one_in = math.ceil(self.manifest.counts["documents"] / _MAX_SAMPLE_DOCUMENTS)

    def shared(self) -> "ReportData":
        """Return the masked data. The page has only some columns that make groups, but a formula may use any."""
        # Without texts, `SharedTables` picks the columns itself.
        if self.manifest.config["report"].get("formula") or not self.with_text:
            return ReportData(SharedTables(self.tables))
        columns = grouping_columns(self.dependence.metadata)
        kept = _columns_of_page(columns)
        shared = ReportData(SharedTables(self.tables, columns=kept))
        shared.n_columns_left_out = len(columns) - len(kept)
        shared.dependence = self.dependence
        return shared

    @cached_property
    def topics(self) -> list[dict]:
        """The rows of the `topics` table, largest first and ignored ones last.

        An ignored one has a `share` of 0. Each gains the `texts`, `confident_texts` and `is_code` for `wording.trust`,
        and the `documents` and `reach` that it is listed with: its size and share, or in a project of clauses, the
        number and share of the documents that mention it.
        """
        rows = list(self.tables.get("topics").rows)
        sampled = self.tables.clarity if self.by_segment or self.by_mention else {}
        for row in rows:
            row["share"] = row["share"] or 0
            # A topic of long documents can have many passages, and be the main topic of only a few.
            counts = sampled.get(
                row["topic"], {"passages": row.get("main", row["size"]), "confident": row["confident"]}
            )
            row.update(texts=counts["passages"], confident_texts=counts["confident"])
            topic = self.manifest.topics[row["topic"]]
            is_code = bool(topic.guide) and self.manifest.config["model"]["name"] == "codebook"
            row.update(documents=row["size"], reach=row["share"], suggested=topic.suggested, is_code=is_code)
            # Non-answers and uncoded texts mention nothing. They keep their size, and come last.
            if self.by_mention and row["mentions"]:
                row.update(documents=row["mentions"], reach=self.tables.opinions.counts[row["topic"]]["share"])
        return sorted(rows, key=lambda row: (row["ignored"], self.by_mention and not row["mentions"], -row["reach"]))

    @cached_property
    def counted_topics(self) -> list[dict]:
        """The topics that are not ignored, which are the only ones in headlines and charts."""
        return [topic for topic in self.topics if not topic["ignored"]]

    def charted(self, rows: Iterable[dict]) -> list[dict]:
        """Leave out the rows of topics that have no mentions, such as non-answers, where mentions are counted."""
        unmentioned = {topic["topic"] for topic in self.topics if self.by_mention and not topic["mentions"]}
        return [row for row in rows if row["topic"] not in unmentioned]

    @cached_property
    def themes(self) -> list[dict]:
        """The themes that have a counted topic, largest first, each with its `topics` and their total `share`."""
        themes = []
        for theme in self.tables.get("topics", level="theme").rows:
            topics = [topic for topic in self.counted_topics if topic["theme"] == theme["theme"]]
            if topics:
                themes.append(theme | {"topics": topics, "share": sum(topic["share"] for topic in topics)})
        return sorted(themes, key=lambda theme: -theme["share"])

    @cached_property
    def subtopics(self) -> dict[int, list[dict]]:
        """Each topic's subtopics, largest first. A topic that is all one subtopic has none."""
        children: dict[int, list[dict]] = {topic["topic"]: [] for topic in self.topics}
        for row in sorted(
            self.tables.get("topics", level="subtopic").rows, key=lambda row: (-(row["share"] or 0), -row["size"])
        ):
            if row["size"] and row["topic"] in children:
                children[row["topic"]].append(row)
        return {topic_id: rows if len(rows) > 1 else [] for topic_id, rows in children.items()}

    @cached_property
    def changes(self) -> list[dict]:
        """The log of changes, latest version first."""
        return sorted(self.tables.get("changes").rows, key=lambda row: -row["version"])

    @cached_property
    def sample(self) -> list[pa.Table]:
        """The rows that trends and groups are counted from, shard by shard, with the columns that `trends` reads."""
        shards = trends.trend_shards(self.tables)
        if self.sample_one_in <= 1:
            return list(shards)
        sample = []
        for index, table in enumerate(shards):
            # At random, since rows often cycle through their sources with a fixed period.
            draws = pc.random(len(table), initializer=index)
            sample.append(table.filter(pc.less(draws, 1 / self.sample_one_in)))
        return sample

    @cached_property
    def metadata(self) -> dict[str, Cells]:
        """The metadata columns of the rows of `sample`."""
        return read_columns(meta for table in self.sample for meta in table["meta"])

    @cached_property
    def dependence(self) -> Dependence:
        """The clusters among the documents of `sample`, which intervals allow for."""
        if self.sample_one_in <= 1:
            return Dependence(self.tables)
        return Dependence(self.tables, np.concatenate([table["row"].to_numpy() for table in self.sample]))

    @cached_property
    def columns(self) -> dict[str, Counter[str]]:
        """The metadata columns that put documents in groups, each with the sizes of its groups in the sample."""
        return grouping_columns(self.metadata)

    @cached_property
    def observations(self) -> Observations:
        """The documents that outcomes and effects are estimated from, which are as many as `sample` has."""
        if self.sample_one_in > 1:
            return Observations(self.tables, self.sample_one_in)
        return Observations(self.tables, dependence=self.dependence)

    @property
    def sampling_note(self) -> str:
        """A sentence for a chart that is drawn from `sample`, or nothing if that is every document."""
        return f"Based on one document in {self.sample_one_in}." if self.sample_one_in > 1 else ""


def grouping_columns(metadata: dict[str, Cells]) -> dict[str, Counter[str]]:
    """Return the metadata columns that make groups, as a channel or a region does, and the size of each group."""
    columns = {name: sizes for name, cells in metadata.items() if _makes_groups(sizes := _group_sizes(cells))}
    # Days make poor groups, and the trends show them, so they come last.
    return dict(sorted(columns.items(), key=lambda column: all(map(_DAY.match, column[1]))))


def _group_sizes(cells: Cells) -> Counter[str]:
    """Count the rows in each of a column's groups. Single values that are mostly unlike are not worth counting."""
    sizes: Counter[str] = Counter()
    if 2 * len(cells.values) > len(cells.codes) and list not in map(type, cells.values):
        return sizes
    for value, n_rows in zip(cells.values, np.bincount(cells.codes).tolist(), strict=True):
        for group in filter(None, trends.groups_of(value)):
            sizes[group] += n_rows
    return sizes


def _columns_of_page(columns: dict[str, Counter[str]]) -> list[str]:
    """Choose the first grouping columns, and the first that hold numbers, since a rating may come anywhere."""
    numeric = [name for name, sizes in columns.items() if read_column(name, list(sizes)).holds_numbers]
    return list(dict.fromkeys([*list(columns)[:_FIRST_COLUMNS], *numeric[:_FIRST_NUMERIC_COLUMNS]]))


def _makes_groups(sizes: Counter[str]) -> bool:
    n_rows = sizes.total()
    if not 2 <= len(sizes) <= n_rows / _MIN_ROWS_PER_GROUP:
        return False
    if max(map(len, sizes)) > _MAX_GROUP_NAME_LENGTH:
        return False
    # Masked values would make groups by their length.
    if 2 * sum(size for group, size in sizes.items() if MASK * 2 in group) > n_rows:
        return False
    rows_in_largest = sum(size for _, size in sizes.most_common(_MAX_GROUPS))
    return len(sizes) <= _MAX_EVEN_GROUPS or rows_in_largest > n_rows / 2


def group_rows(data: ReportData, column: str) -> list[dict]:
    """Return the `trends` table by a column, in which all but the largest groups make one, such as "9 others"."""
    check_column(column, data.metadata)
    cells = data.metadata[column]
    groups_of_value = list(map(trends.groups_of, cells.values))
    sizes = Counter(chain.from_iterable(map(groups_of_value.__getitem__, cells.codes.tolist())))
    n_kept = len(sizes) if len(sizes) <= _MAX_GROUPS else _MAX_GROUPS - 1
    largest = {group for group, _ in sizes.most_common(n_kept)}
    others = f"({counted(len(sizes) - len(largest), 'other')})"

    pooled = [[group if group in largest else others for group in groups] for groups in groups_of_value]
    metadata = pa.array([json.dumps({column: groups}) for groups in pooled]).take(cells.codes)
    table = pa.concat_tables(data.sample).drop_columns("meta").append_column("meta", metadata)
    rows = trends.trend_rows(data.manifest, [table], None, column)
    return sorted(rows, key=lambda row: row["group"] == others)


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

    def series(self) -> dict:
        """Return the rows as the page's script takes them: the periods once, and lists of values for each topic."""
        listed = {}
        topics: dict[int, dict[str, list]] = {}
        charted = set(sorted({row["start"] for row in self.rows})[-_MAX_PERIODS:])
        for row in self.rows:
            if row["start"] not in charted:
                continue
            listed[row["start"]] = {key: row[key] for key in ("period", "start", "total", "partial")}
            keys = [key for key in ("share", "low", "high", PRAISE, COMPLAINT) if key in row]
            values = topics.setdefault(row["topic"], {key: [] for key in keys})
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
    rows = data.charted(trends.trend_rows(data.manifest, tables, period, None, data.dependence))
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
