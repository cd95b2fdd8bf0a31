"""What the report and the notebook plots are made from. Large corpora are sampled, so the cost is bounded."""

import math
from collections import Counter
from functools import cached_property
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.outputs import trends
from topicflow.outputs.dependence import Dependence
from topicflow.outputs.observations import Observations
from topicflow.outputs.report.grouping import grouping_columns
from topicflow.outputs.tables import Tables

# Every refresh writes a report, so the trends and groups of a larger corpus come from a sample.
_MAX_SAMPLE_DOCUMENTS = 40_000


class ReportData:
    """One version of a project, as the parts of the report see it. Each attribute is worked out once, on first use."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.manifest = tables.manifest
        self.with_text = self.manifest.config["report"]["text"]
        self.by_segment = self.manifest.settled.unit == "segment"
        self.sample_one_in = math.ceil(self.manifest.counts["documents"] / _MAX_SAMPLE_DOCUMENTS)

    @cached_property
    def topics(self) -> list[dict]:
        """The rows of the `topics` table, largest first and ignored ones last.

        Each gains its `share`, as the trends count it, and its `relative_score`, as `wording.trust` takes it.
        """
        rows = list(self.tables.get("topics").rows)
        shares = self._shares(rows)
        mean_scores = self._mean_scores()
        usual_score = median(mean_scores.values()) if mean_scores else 0
        for row in rows:
            row["share"] = shares.get(row["topic"], 0)
            row["relative_score"] = mean_scores.get(row["topic"], 0) / (usual_score or 1)
        return sorted(rows, key=lambda row: (row["ignored"], -row["share"]))

    @cached_property
    def counted_topics(self) -> list[dict]:
        """The topics that are not ignored, which are the only ones in headlines and charts."""
        return [topic for topic in self.topics if not topic["ignored"]]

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
        for row in sorted(self.tables.get("topics", level="subtopic").rows, key=lambda row: -row["size"]):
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
    def dependence(self) -> Dependence:
        """How the documents of `sample` repeat a source or a text."""
        return Dependence(
            self.tables, np.array([row for table in self.sample for row in table["row"].to_pylist()], int)
        )

    @cached_property
    def columns(self) -> dict[str, Counter[str]]:
        """The metadata columns that put documents in groups, each with the sizes of its groups in the sample."""
        return grouping_columns(self.sample)

    @cached_property
    def observations(self) -> Observations:
        """The documents that outcomes and effects are estimated from, which are as many as `sample` has."""
        return Observations(self.tables, self.sample_one_in)

    @property
    def sampling_note(self) -> str:
        """A sentence for a chart that is drawn from `sample`, or nothing if that is every document."""
        return f"Based on one document in {self.sample_one_in}." if self.sample_one_in > 1 else ""

    def _shares(self, topics: list[dict]) -> dict[int, float]:
        if self.by_segment:
            return {row["topic"]: row["share"] or 0 for row in trends.overall_rows(self.manifest, self.sample)}
        sizes = {topic["topic"]: topic["size"] for topic in topics if not topic["ignored"]}
        total = max(sum(sizes.values()), 1)
        return {topic_id: size / total for topic_id, size in sizes.items()}

    def _mean_scores(self) -> dict[int, float]:
        """Return the mean score of each topic's segments. A short document is one segment."""
        shards = self.tables.shard_tables([], ["segments"])
        segments = [pa.Table.from_struct_array(table["segments"].combine_chunks().flatten()) for table in shards]
        if not segments:
            return {}
        means = pa.concat_tables(segments).drop_null().group_by("topic").aggregate([("score", "mean")])
        return dict(zip(means["topic"].to_pylist(), means["score_mean"].to_pylist(), strict=True))
