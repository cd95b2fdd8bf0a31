"""What the report and the notebook plots show of one version. Large corpora are sampled, so the cost is bounded."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.errors import ConfigError, suggest
from topicflow.notices import without_notices
from topicflow.outputs import trends
from topicflow.outputs.report import figures
from topicflow.outputs.report.page import render
from topicflow.outputs.report.wording import counted
from topicflow.outputs.tables import Tables
from topicflow.readers.values import as_text

PLOTS = ("topics", "hierarchy", "map", "trends", "breakdown", "document", "stability")
_MOST_ROWS = 40_000
_MOST_COLUMNS, _MOST_GROUPS = 4, 16
_MOST_READINGS, _LONGEST_READING, _ALL_READINGS = 12, 80_000, 300_000
_MOST_TREND_POINTS, _MOST_EARLIER_CHANGES = 12_000, 100
_EXCERPT = 300


class Reporter:
    def __init__(self, tables: Tables) -> None:
        self.tables, self.manifest = tables, tables.manifest
        self.weight = "segments" if self.manifest.settled.unit == "segment" else "size"
        self.with_text = self.manifest.config["report"]["text"]
        self.topics = sorted(tables.get("topics").rows, key=lambda topic: -topic[self.weight])
        self.step = -(-self.manifest.counts["documents"] // _MOST_ROWS)

    def page(self) -> str:
        manifest, log = self.manifest, list(self.tables.get("changes").rows)
        themes, subtopics = self._level("theme"), self._level("subtopic")
        with without_notices():
            over_time, columns = self._trend_rows(None, None), self._grouping_columns()
            drawn = {f"by-{at}": self.plot("breakdown", by=column) for at, column in enumerate(columns)}
        moving = _moving_lately(over_time)
        drawn["map"] = self.plot("map")
        if len({row["period"] for row in over_time}) > 1:
            first = list(dict.fromkeys(row["topic"] for row in [*moving, *self.topics]))[:5]
            drawn["trends"] = figures.trends(over_time[-_MOST_TREND_POINTS:], self.topics, first)
        if len(self.topics) > 2:
            drawn["hierarchy"] = figures.hierarchy(themes, self.topics, subtopics, weight=self.weight)
        if "stability" in manifest.tables:
            drawn["stability"] = self.plot("stability")
        dates = sorted(date[:10] for table in self._sampled for date in table["date"].drop_null().to_pylist())
        return render(
            "report.html",
            title=manifest.config["report"]["title"]
            or f"{counted(len(self.topics), 'topic')} in {counted(manifest.counts['documents'], 'document')}",
            topics=[topic | ({} if self.with_text else {"examples": []}) for topic in self.topics],
            by_id={topic["topic"]: topic for topic in self.topics},
            weight=self.weight,
            themes=themes,
            subtopics=subtopics,
            figures=drawn,
            points=self._points,
            columns=columns,
            moving=moving,
            readings=self._readings(),
            dates=dates[:1] + dates[-1:],
            sampling=f"Based on one document in {self.step}." * (self.step > 1),
            changes=[row for row in log if row["version"] == manifest.version],
            earlier_changes=[row for row in log[::-1] if row["version"] < manifest.version][:_MOST_EARLIER_CHANGES],
            scores=self.tables.overall_scores(),
            # A notice may quote a row.
            notices=manifest.notices * self.with_text,
            **manifest.model_dump(include={"version", "action", "created", "config", "settled", "counts", "drift"}),
        )

    def summary(self) -> str:
        about = self.manifest.model_dump(include={"version", "counts"})
        return render("summary.html", topics=self.topics, scores=self.tables.overall_scores(), **about)

    def plot(
        self,
        kind: str,
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
    ) -> figures.Figure:
        match kind:
            case "topics":
                return figures.sizes(self.topics)
            case "hierarchy":
                return figures.hierarchy(self._level("theme"), self.topics, self._level("subtopic"), weight=self.weight)
            case "map":
                return figures.document_map(self._points, self.topics)
            case "trends":
                if not (rows := self._trend_rows(period, None)):
                    raise ConfigError("No row has a usable date, so there are no trends. Name the column with date=.")
                return figures.trends(rows, self.topics, topics)
            case "breakdown" if by:
                rows = self._trend_rows(None, by)
                largest = dict(Counter({row["group"]: row["total"] for row in rows}).most_common(_MOST_GROUPS))
                return figures.breakdown([row for row in rows if row["group"] in largest], self.topics)
            case "document" if id is not None:
                if not (found := [row for row in self._rows_of([str(id)]) if row["topic"] is not None]):
                    raise ConfigError(f"There is no document {id!r} with a topic. `documents` lists the ids.")
                return figures.ribbon(found[0]["segments"], self.topics)
            case "stability":
                if not (tried := self.tables.stored("stability")):
                    raise ConfigError("Only senmfk measures the stability of each count. Run with --model senmfk.")
                return figures.stability(tried, next(row["topics"] for row in tried if row["chosen"]))
            case "breakdown" | "document":
                raise ConfigError(f"The {kind} plot needs {'by=COLUMN' if kind == 'breakdown' else 'id=ID'}. Add it.")
        raise ConfigError(f"There is no plot {kind!r}. {suggest(kind, PLOTS)}")

    def _level(self, level: str) -> list[dict]:
        return list(self.tables.get("topics", level=level).rows)

    @cached_property
    def _sampled(self) -> list[pa.Table]:
        tables = self.tables.shard_tables(trends.INPUTS, trends.RESULTS)
        if self.step == 1:
            return list(tables)
        # At random, since rows often cycle through their sources with a fixed period.
        return [
            table.filter(pc.less(pc.random(len(table), initializer=at), 1 / self.step))
            for at, table in enumerate(tables)
        ]

    def _trend_rows(self, period: str | None, by: str | None) -> list[dict]:
        return trends.trend_rows(self.manifest, self._sampled, period, by)

    def _grouping_columns(self) -> list[str]:
        """Metadata with a few values that cover most rows, such as a channel or a region."""
        values: dict[str, Counter[str]] = defaultdict(Counter)
        for table in self._sampled:
            for meta in table["meta"].to_pylist():
                for column, value in json.loads(meta).items():
                    values[column].update(filter(None, map(as_text, value if isinstance(value, list) else [value])))
        return [
            column
            for column, counts in values.items()
            if 1 < len(counts) <= counts.total() / 5
            and 2 * sum(count for _, count in counts.most_common(_MOST_GROUPS)) > counts.total()
            and max(map(len, counts)) < 80
        ][:_MOST_COLUMNS]

    def _rows_of(self, ids: Sequence[str]) -> Iterator[dict]:
        wanted = pa.array(ids, pa.string())
        for table in self.tables.shard_tables(["id", "text"], ["topic", "segments"]) if ids else []:
            yield from table.filter(pc.is_in(table["id"], wanted)).to_pylist()

    @cached_property
    def _points(self) -> list[dict]:
        """The map's places were fixed when the topics were last described. Topics and text are today's."""
        places = self.tables.stored("map")
        rows, points = {row["id"]: row for row in self._rows_of([place["id"] for place in places])}, []
        for place in places:
            row = rows.get(place["id"])
            if row and row["topic"] is not None and place["start"] < len(row["text"]):
                part = next(segment for segment in row["segments"] if segment["end"] > place["start"])
                topic, end = (part["topic"], part["end"]) if self.weight == "segments" else (row["topic"], None)
                text = self._shown(" ".join(row["text"][place["start"] : end][: 4 * _EXCERPT].split()), _EXCERPT)
                points.append({"id": row["id"], "topic": topic, "text": text} | {a: round(place[a], 2) for a in "xy"})
        return sorted(points, key=lambda point: (point["topic"], point["x"]))

    def _readings(self) -> list[dict]:
        """A few of the documents that pass through the most topics."""
        candidates: list[tuple[int, int, str]] = []
        for table in self.tables.shard_tables(["id"], ["segments"]):
            for row in table.filter(pc.greater(pc.list_value_length(table["segments"]), 1)).slice(0, 2000).to_pylist():
                parts = row["segments"]
                if parts[-1]["end"] <= 20 * _LONGEST_READING:
                    score = len({part["topic"] for part in parts}) * (parts[-1]["end"] <= _LONGEST_READING)
                    candidates.append((score, -parts[-1]["end"], row["id"]))
        chosen, room = [], _ALL_READINGS
        for _, negative_length, id_ in heapq.nlargest(_MOST_READINGS, candidates):
            if room > 0:
                chosen.append(id_)
                room -= min(-negative_length, _LONGEST_READING)
        readings = []
        for row in sorted(self._rows_of(chosen), key=lambda row: chosen.index(row["id"])):
            limit = _LONGEST_READING // (len(row["segments"]) if len(row["text"]) > _LONGEST_READING else 1)
            parts = [part for part in row["segments"] if part["topic"] is not None]
            texts = [self._shown(_tidied(row["text"][part["start"] : part["end"]]), limit) for part in parts]
            readings.append({"id": row["id"], "segments": [p | {"text": t} for p, t in zip(parts, texts, strict=True)]})
        return readings

    def _shown(self, text: str, limit: int) -> str:
        return (text if len(text) <= limit else text[:limit] + "…") * self.with_text


def _tidied(text: str) -> str:
    return re.sub(r"\n\s*\n\s*", "\n\n", text.strip())


def _moving_lately(rows: list[dict]) -> list[dict]:
    """Each topic's latest surge or fade within the last three periods, surges first."""
    recent = sorted({row["start"] for row in rows if row["total"]})[-3:]
    latest = {row["topic"]: row for row in rows if row["trend"] and row["start"] in recent}
    return sorted(latest.values(), key=lambda row: (row["trend"] != "surging", -row["share"]))
