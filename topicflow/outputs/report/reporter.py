"""What the report and the notebook plots show of one version. Large corpora are sampled, so the cost is bounded."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.errors import ConfigError, suggest
from topicflow.notices import without_notices
from topicflow.outputs import trends
from topicflow.outputs.report import excerpts, figures
from topicflow.outputs.report.figures.shares import LINES_SHOWN_AT_FIRST
from topicflow.outputs.report.page import render
from topicflow.outputs.report.style import Figure
from topicflow.outputs.report.wording import counted
from topicflow.outputs.tables import Tables
from topicflow.readers.values import as_text

PLOTS = ("topics", "hierarchy", "map", "trends", "breakdown", "document", "stability")

# Every refresh writes a report, so the trends and groups of a larger corpus come from a sample.
_MAX_SAMPLE_DOCUMENTS = 40_000

# Each grouping column takes another pass over the sample, and adds a figure to the page.
_MAX_GROUPING_COLUMNS = 4

# As many groups as fit side by side in the grid.
_MAX_GROUPS = 16

# A column whose values repeat less than this, on average, holds names or ids and not groups.
_MIN_ROWS_PER_GROUP = 5

# A column with a longer value holds free text.
_MAX_GROUP_NAME_LENGTH = 79

# The chart gets only the latest rows of the trends table, which keeps the page small and quick to draw.
_MAX_TREND_ROWS = 12_000

# A surge or fade is news for this many periods.
_RECENT_PERIODS = 3

# The log grows with every refresh. `export changes` has all of it.
_MAX_EARLIER_CHANGES = 100

# Fewer topics have no hierarchy worth drawing.
_MIN_HIERARCHY_TOPICS = 3


class Reporter:
    """Makes the HTML report, the notebook summary and the plots of one version of a project."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.manifest = tables.manifest
        self.with_text = self.manifest.config["report"]["text"]
        self.by_segment = self.manifest.settled.unit == "segment"
        self.size_column = "segments" if self.by_segment else "size"
        self.topics = sorted(tables.get("topics").rows, key=lambda topic: -topic[self.size_column])
        self.sample_one_in = math.ceil(self.manifest.counts["documents"] / _MAX_SAMPLE_DOCUMENTS)

    def page(self) -> str:
        """Render the whole report as HTML."""
        manifest = self.manifest
        # A corpus without dates just has no trends section, which needs no notice.
        with without_notices():
            trend_rows = self._trend_rows()
            grouping_columns = self._grouping_columns()
            movers = _recent_movers(trend_rows)
            page_figures = self._page_figures(trend_rows, movers, grouping_columns)

        log = list(self.tables.get("changes").rows)
        earlier_changes = [row for row in reversed(log) if row["version"] < manifest.version]
        return render(
            "report.html",
            title=self._title(),
            topics=self._page_topics(),
            topic_by_id={topic["topic"]: topic for topic in self.topics},
            by_segment=self.by_segment,
            size_column=self.size_column,
            themes=self._themes,
            subtopics=self._subtopics,
            figures=page_figures,
            points=self._map_points,
            grouping_columns=grouping_columns,
            movers=movers,
            reader_documents=excerpts.reader_documents(self.tables, with_text=self.with_text),
            date_range=self._date_range(),
            sample_one_in=self.sample_one_in,
            changes=[row for row in log if row["version"] == manifest.version],
            earlier_changes=earlier_changes[:_MAX_EARLIER_CHANGES],
            scores=self.tables.overall_scores(),
            # A notice may quote a row.
            notices=manifest.notices if self.with_text else [],
            **manifest.model_dump(include={"version", "action", "created", "config", "settled", "counts", "drift"}),
        )

    def summary(self) -> str:
        """Render the short HTML table that a notebook shows for a project."""
        return render(
            "summary.html",
            topics=self.topics,
            scores=self.tables.overall_scores(),
            version=self.manifest.version,
            counts=self.manifest.counts,
        )

    def plot(
        self,
        kind: str,
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
    ) -> Figure:
        """Draw one of `PLOTS`. `topics` and `period` are for trends, `by` for a breakdown and `id` for a document."""
        match kind:
            case "topics":
                return figures.sizes(self.topics)
            case "hierarchy":
                return figures.hierarchy(self._themes, self.topics, self._subtopics, size_column=self.size_column)
            case "map":
                return figures.document_map(self._map_points, self.topics)
            case "trends":
                return self._plot_trends(topics, period)
            case "breakdown":
                return self._plot_breakdown(by)
            case "document":
                return self._plot_document(id)
            case "stability":
                return self._plot_stability()
        raise ConfigError(f"There is no plot {kind!r}. {suggest(kind, PLOTS)}")

    def _plot_trends(self, shown: Sequence[int] | None, period: str | None) -> Figure:
        rows = self._trend_rows(period=period)
        if not rows:
            raise ConfigError("No row has a usable date, so there are no trends. Name the column with date=.")
        return figures.trends(rows, self.topics, shown)

    def _plot_breakdown(self, column: str | None) -> Figure:
        """Draw the topics' shares in the largest groups of a metadata column."""
        if not column:
            raise ConfigError("The breakdown plot needs by=COLUMN. Add it.")
        rows = self._trend_rows(by=column)
        group_sizes = Counter({row["group"]: row["total"] for row in rows})
        largest_groups = {group for group, _ in group_sizes.most_common(_MAX_GROUPS)}
        shown_rows = [row for row in rows if row["group"] in largest_groups]
        return figures.breakdown(shown_rows, self.topics)

    def _plot_document(self, document_id: str | None) -> Figure:
        if document_id is None:
            raise ConfigError("The document plot needs id=ID. Add it.")
        for document in excerpts.documents_with_ids(self.tables, [str(document_id)]):
            if document["topic"] is not None:
                return figures.ribbon(document["segments"], self.topics)
        raise ConfigError(f"There is no document {document_id!r} with a topic. `documents` lists the ids.")

    def _plot_stability(self) -> Figure:
        tried = self.tables.stored("stability")
        if not tried:
            raise ConfigError("Only senmfk measures the stability of each count. Run with --model senmfk.")
        chosen = next(row["topics"] for row in tried if row["chosen"])
        return figures.stability(tried, chosen)

    def _page_figures(self, trend_rows: list[dict], movers: list[dict], columns: list[str]) -> dict[str, Figure]:
        """Draw the figures that this project has data for, under the names that the page's script knows them by."""
        drawn = {f"by-{index}": self.plot("breakdown", by=column) for index, column in enumerate(columns)}
        drawn["map"] = self.plot("map")
        periods = {row["period"] for row in trend_rows}
        if len(periods) > 1:
            movers_then_largest = dict.fromkeys(row["topic"] for row in [*movers, *self.topics])
            shown = list(movers_then_largest)[:LINES_SHOWN_AT_FIRST]
            drawn["trends"] = figures.trends(trend_rows[-_MAX_TREND_ROWS:], self.topics, shown)
        if len(self.topics) >= _MIN_HIERARCHY_TOPICS:
            drawn["hierarchy"] = self.plot("hierarchy")
        if "stability" in self.manifest.tables:
            drawn["stability"] = self.plot("stability")
        return drawn

    def _title(self) -> str:
        """Return the title from the settings, or else one such as "12 topics in 3,000 documents"."""
        topics = counted(len(self.topics), "topic")
        documents = counted(self.manifest.counts["documents"], "document")
        return self.manifest.config["report"]["title"] or f"{topics} in {documents}"

    def _page_topics(self) -> list[dict]:
        """Return the topics, without their examples if the report leaves text out."""
        if self.with_text:
            return self.topics
        return [{**topic, "examples": []} for topic in self.topics]

    def _date_range(self) -> list[str]:
        """Return the sample's first and last day, or nothing if it has no dates."""
        days = []
        for table in self._sample:
            for timestamp in table["date"].drop_null().to_pylist():
                days.append(timestamp[: len("YYYY-MM-DD")])
        return [min(days), max(days)] if days else []

    def _trend_rows(self, *, period: str | None = None, by: str | None = None) -> list[dict]:
        return trends.trend_rows(self.manifest, self._sample, period, by)

    def _grouping_columns(self) -> list[str]:
        """Choose the metadata columns to break the topics down by."""
        value_counts: dict[str, Counter[str]] = defaultdict(Counter)
        for table in self._sample:
            for meta in table["meta"].to_pylist():
                for column, value in json.loads(meta).items():
                    tags = value if isinstance(value, list) else [value]
                    texts = [as_text(tag) for tag in tags]
                    value_counts[column].update(text for text in texts if text)
        columns = [column for column, counts in value_counts.items() if _is_grouping_column(counts)]
        return columns[:_MAX_GROUPING_COLUMNS]

    @cached_property
    def _themes(self) -> list[dict]:
        return list(self.tables.get("topics", level="theme").rows)

    @cached_property
    def _subtopics(self) -> list[dict]:
        return list(self.tables.get("topics", level="subtopic").rows)

    @cached_property
    def _map_points(self) -> list[dict]:
        return excerpts.map_points(self.tables, by_segment=self.by_segment, with_text=self.with_text)

    @cached_property
    def _sample(self) -> list[pa.Table]:
        """The rows that trends and groups are counted from, shard by shard."""
        shards = self.tables.shard_tables(trends.INPUT_COLUMNS, trends.RESULT_COLUMNS)
        if self.sample_one_in == 1:
            return list(shards)
        sample = []
        for index, table in enumerate(shards):
            # At random, since rows often cycle through their sources with a fixed period.
            draws = pc.random(len(table), initializer=index)
            sample.append(table.filter(pc.less(draws, 1 / self.sample_one_in)))
        return sample


def _is_grouping_column(value_counts: Counter[str]) -> bool:
    """Tell whether a column has a few short values that cover most rows, as a channel or a region does."""
    n_values = len(value_counts)
    n_rows = value_counts.total()
    if n_values < 2 or n_values > n_rows / _MIN_ROWS_PER_GROUP:
        return False
    rows_shown = sum(count for _, count in value_counts.most_common(_MAX_GROUPS))
    longest_name = max(len(value) for value in value_counts)
    return rows_shown > n_rows / 2 and longest_name <= _MAX_GROUP_NAME_LENGTH


def _recent_movers(trend_rows: list[dict]) -> list[dict]:
    """Return each topic's latest surge or fade within the last few periods: surges first, then by share."""
    starts = sorted({row["start"] for row in trend_rows if row["total"]})
    recent_starts = starts[-_RECENT_PERIODS:]
    latest_by_topic = {}
    for row in trend_rows:
        if row["trend"] and row["start"] in recent_starts:
            latest_by_topic[row["topic"]] = row
    return sorted(latest_by_topic.values(), key=lambda row: (row["trend"] != "surging", -row["share"]))
