"""`Tables`, which reads the files of one version and finds a stored table by its name. It imports nothing heavy."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from topicflow.errors import ConfigError, DamageError, suggest
from topicflow.exports import hidden
from topicflow.exports.opinions import Opinions
from topicflow.exports.statistics.growth import GROWTH_COLUMNS, Growth, topic_growth
from topicflow.exports.statistics.mentions import (
    Mentions,
    read_mentions,
)
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.notices import notify

# The levels of the topic hierarchy, coarsest first.
LEVELS = ("theme", "topic", "subtopic")

TABLES = (
    "documents",
    "topics",
    "segments",
    "mentions",
    "sentiment",
    "shares",
    "scores",
    "trends",
    "growth",
    "changes",
    "moves",
    "history",
    "rejected",
    "quotes",
    "boilerplate",
    "hidden",
    "stability",
)

REJECT_SCHEMA = pa.schema({"source": pa.string(), "place": pa.string(), "reason": pa.string()})

# A row's mentions, as the assign stage stores them: one for each topic, with the span of the words that say it best.
MENTION_LISTS = pa.list_(
    pa.struct(
        {"topic": pa.int32(), "start": pa.int32(), "end": pa.int32(), "score": pa.float32(), "sentiment": pa.string()}
    )
)

# More digits of a score or a share would only be noise to a reader.
DECIMALS = 4


class Rows(NamedTuple):
    """A table: its column names, and a dict for each row.

    `rows` may be readable only once. It comes shard by shard, so a table of any size can be written out.
    """

    columns: list[str]
    rows: Iterable[dict[str, Any]]


class Tables:
    """Builds the owner's tables from the files of one version of a project.

    What is made to be passed on is built from a `sharing.SharedTables` instead.
    """

    def __init__(self, folder: ProjectFolder, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        folder.versions.hold(manifest.version, self)

    def get(
        self,
        name: str,
        *,
        level: str = "topic",
        text: bool = False,
        period: str | None = None,
        by: str | None = None,
        cluster: str | None = None,
        sentiment: str | None = None,
    ) -> Rows:
        """Return one of `TABLES`.

        `level` is for topics, `text` for documents, segments, mentions and sentiment, and the others for trends.
        """
        from topicflow.exports import document_rows, topic_rows

        _check_request(name, level=level, text=text, period=period, by=by)
        match name:
            case "documents":
                return with_topic_names(document_rows.documents_table(self, with_text=text), self.manifest)
            case "topics":
                return topic_rows.topics_table(self, level)
            case "segments":
                return with_topic_names(document_rows.segments_table(self, with_text=text), self.manifest)
            case "mentions":
                return with_topic_names(document_rows.mentions_table(self, with_text=text), self.manifest)
            case "sentiment":
                return topic_rows.sentiment_table(self, with_text=text)
            case "shares":
                return with_topic_names(Rows(["id", "topic", "share"], document_rows.share_rows(self)), self.manifest)
            case "scores":
                rows = (rounded(row) | {"note": row.get("note")} for row in self.stored("scores"))
                return Rows(["metric", "topic", "value", "note"], rows)
            case "trends":
                return self._trends(period, by, cluster, sentiment)
            case "growth":
                return self._growth_rows()
            case "moves":
                return Rows(["version", "id", "from", "to", "cause"], self._move_rows())
            case "history":
                return self._history()
            case "quotes":
                return with_topic_names(document_rows.quotes_table(self), self.manifest)
            case "boilerplate":
                return Rows(
                    hidden.BOILERPLATE_COLUMNS, map(rounded, hidden.boilerplate_rows(self.folder, self.manifest))
                )
            case "hidden":
                return Rows(hidden.HIDDEN_COLUMNS, hidden.hidden_rows(self.folder, self.manifest))
            case "stability":
                return self._stability()
            case _:
                # `changes` and `rejected` are logs, and are shown as they are stored.
                return Rows(self.folder.read_table(self.manifest.tables[name]).column_names, self.stored(name))

    @cached_property
    def growth(self) -> Growth:
        """The topics that are rising or falling."""
        return topic_growth(self)

    @cached_property
    def mentions(self) -> Mentions:
        """The mentions that the statistics count."""
        return read_mentions(self)

    @cached_property
    def opinions(self) -> Opinions:
        """Each topic's mentions, praise and complaints."""
        return Opinions(self)

    @cached_property
    def clarity(self) -> dict[int, dict]:
        """The clarity stage's row for each topic, by id. A version that is not yet migrated has none."""
        return {row["topic"]: row for row in self.stored("clarity")} if "clarity" in self.manifest.tables else {}

    def overall_scores(self) -> dict[str, float]:
        """Return each metric's value for the project as a whole."""
        scores = {}
        for row in self.stored("scores"):
            if row["topic"] is None and row["value"] is not None:
                scores[row["metric"]] = row["value"]
        return scores

    def shard_tables(self, inputs: list[str], results: list[str]) -> Iterator[pa.Table]:
        """Yield each shard's live rows, with the `inputs` columns of the input and the `results` of its assignment."""
        for shard in self.manifest.shards:
            input_table = self.input_rows(shard, inputs)
            result_table = self.results(shard, results)
            table = pa.table([*input_table.columns, *result_table.columns], names=[*inputs, *results])
            yield table.take(shard.live_rows()) if shard.dropped else table

    def results(self, shard: Shard, columns: list[str]) -> pa.Table:
        """Return these columns of the assignment of all of a shard's rows.

        Until a version is migrated it has no clauses, so its segments stand in for them as its `mentions`.
        """
        name = shard.stages["assign"]
        if "mentions" not in columns or "clauses" in shard.stages:
            return self.folder.read_table(name, columns)
        table = self.folder.read_table(name)
        mentions = [_best_of_each_topic(segments) for segments in table["segments"].to_pylist()]
        return table.append_column("mentions", pa.array(mentions, MENTION_LISTS)).select(columns)

    def input_rows(self, shard: Shard, columns: list[str], rows: Sequence[int] | None = None) -> pa.Table:
        """Return these columns of a shard's input as they are shown: of all its rows, or of these."""
        table = self.folder.read_table(shard.rows, columns)
        return hidden.shown_table(table if rows is None else table.take(rows), self.manifest)

    def shown(self, value: Any) -> Any:
        """Return a text, or any JSON value with texts in it, as these tables show it."""
        return hidden.shown(value, self.manifest)

    def stored(self, name: str) -> list[dict]:
        """Return the rows of a table that the manifest lists, as they are stored but for any masking."""
        return self.shown(self.folder.read_table(self.manifest.tables[name]).to_pylist())

    def _trends(self, period: str | None, by: str | None, cluster: str | None, sentiment: str | None) -> Rows:
        from topicflow.exports.statistics import trends
        from topicflow.exports.statistics.dependence import Dependence

        shards = trends.trend_shards(self, sentiment)
        rows = trends.trend_rows(self.manifest, shards, period, by, Dependence(self, column=cluster), sentiment)
        return Rows(trends.trend_columns(self.manifest, period, by), rows)

    def _growth_rows(self) -> Rows:
        if not self.growth.n_documents:
            notify("There are too few documents with dates, or from separate refreshes, to tell what is growing.")
        return Rows(GROWTH_COLUMNS, self.growth.rows)

    def _move_rows(self) -> Iterator[dict]:
        for file_name in self.manifest.moves.values():
            yield from self.folder.read_table(file_name).to_pylist()

    def _history(self) -> Rows:
        """Build the `history` table: this version and the earlier ones that the project keeps."""
        versions = self.folder.versions
        rows = []
        for number in versions.published():
            if number < self.manifest.version:
                try:
                    rows.append(version_row(versions.read(number)))
                except DamageError as error:
                    notify(f"Version {number} is left out of the history: {error}")
        rows.append(version_row(self.manifest))
        return Rows(list(rows[0]), rows)

    def _stability(self) -> Rows:
        """Build the `stability` table: each number of topics that the last fit tried."""
        if "stability" not in self.manifest.tables:
            raise ConfigError("This fit did not compare numbers of topics. Run with --model graph and --topics auto.")
        rows = self.stored("stability")
        return Rows(list(rows[0]), map(rounded, rows))


def _check_request(name: str, *, level: str, text: bool, period: str | None, by: str | None) -> None:
    """Refuse an unknown table, or an option that the table does not take."""
    if name not in TABLES:
        raise ConfigError(f"There is no table {name!r}. {suggest(name, TABLES)}")
    if level not in LEVELS:
        raise ConfigError(f"There is no level {level!r}. {suggest(level, LEVELS)}")
    if level != "topic" and name != "topics":
        raise ConfigError("Only `topics` has levels; `documents` gives all three as columns. Leave --level out.")
    if text and name not in ("documents", "segments", "mentions", "sentiment"):
        raise ConfigError("Only `documents`, `segments`, `mentions` and `sentiment` have text. Leave --with-text out.")
    if (period or by) and name != "trends":
        raise ConfigError("Only `trends` has periods and groups. Leave --period and --by out.")


def _best_of_each_topic(segments: list[dict]) -> list[dict]:
    """Return the segment with the highest score for each topic, in the order of the text."""
    assigned = (segment for segment in segments if segment["topic"] is not None)
    best = {segment["topic"]: segment for segment in sorted(assigned, key=lambda segment: segment["score"])}
    return sorted(best.values(), key=lambda segment: segment["start"])


def version_row(manifest: Manifest) -> dict[str, Any]:
    """Return a version's row in the `history` table."""
    row: dict[str, Any] = {"version": manifest.version, "created": manifest.created, "action": manifest.action}
    for name in ("documents", "topics", "added", "updated", "removed", "moved"):
        row[name] = manifest.counts[name]
    return row


def with_topic_names(table: Rows, manifest: Manifest) -> Rows:
    """Add `topic_name` to a table of documents or segments, after `topic`."""
    columns = list(table.columns)
    columns.insert(columns.index("topic") + 1, "topic_name")
    names = {topic.id: topic.name for topic in manifest.topics}

    def rows() -> Iterator[dict]:
        for row in table.rows:
            yield dict.fromkeys(columns) | row | {"topic_name": names.get(row["topic"])}

    return Rows(columns, rows())


def rounded(row: dict) -> dict:
    """Return a copy of a row with its floats rounded for output."""
    return {key: round(value, DECIMALS) if isinstance(value, float) else value for key, value in row.items()}
