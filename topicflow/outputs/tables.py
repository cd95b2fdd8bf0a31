"""The tables that users see, read from one version. Nothing heavy is imported here."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from topicflow.errors import ConfigError, suggest
from topicflow.outputs.quotes import QUOTE_COLUMNS, quote_rows
from topicflow.outputs.speech import SPEECH_COLUMNS, speech_in
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

LEVELS = ("theme", "topic", "subtopic")
TABLES = (
    "documents",
    "topics",
    "segments",
    "shares",
    "scores",
    "trends",
    "changes",
    "moves",
    "history",
    "rejected",
    "quotes",
)
REJECT_SCHEMA = pa.schema(dict.fromkeys(["source", "place", "reason"], pa.string()))
_VERDICT = ["topic", "score", "confident", "skipped", "theme", "subtopic"]
DOCUMENT_COLUMNS = ["id", "topic", "score", "confident", "skipped", "date", "theme", "subtopic"]


class Rows(NamedTuple):
    """`rows` can be read once. It comes shard by shard, so a table of any size can be written out."""

    columns: list[str]
    rows: Iterable[dict[str, Any]]


class Tables:
    def __init__(self, folder: ProjectFolder, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

    def get(
        self, name: str, *, level: str = "topic", text: bool = False, period: str | None = None, by: str | None = None
    ) -> Rows:
        if name not in TABLES:
            raise ConfigError(f"There is no table {name!r}. {suggest(name, TABLES)}")
        if level not in LEVELS:
            raise ConfigError(f"There is no level {level!r}. {suggest(level, LEVELS)}")
        if level != "topic" and name != "topics":
            raise ConfigError("Only `topics` has levels; `documents` gives all three as columns. Leave --level out.")
        if text and name not in ("documents", "segments"):
            raise ConfigError("Only `documents` and `segments` have text. Leave --with-text out.")
        if (period or by) and name != "trends":
            raise ConfigError("Only `trends` has periods and groups. Leave --period and --by out.")
        match name:
            case "trends":
                from topicflow.outputs import trends

                rows = trends.trend_rows(self.manifest, self.shard_tables(trends.INPUTS, trends.RESULTS), period, by)
                return Rows(trends.trend_columns(period, by), rows)
            case "changes" | "rejected":
                log = self.folder.read_table(self.manifest.tables[name])
                return Rows(log.column_names, log.to_pylist())
            case "moves":
                moves = (
                    row for name in self.manifest.moves.values() for row in self.folder.read_table(name).to_pylist()
                )
                return Rows(["version", "id", "from", "to", "cause"], moves)
            case "quotes":
                stored = self.stored("quotes") if "quotes" in self.manifest.tables else []
                return Rows(QUOTE_COLUMNS, quote_rows(stored, self.shard_tables(["id", "text"], ["topic", "segments"])))
            case "history":
                return self._history()
            case "topics":
                return self._groups(level)
            case "documents":
                return self._documents(text)
            case "segments":
                return self._segments(text)
            case "shares":
                return Rows(["id", "topic", "share"], (share for _, share in self._nested("shares", [])))
        return Rows(["metric", "topic", "value"], map(rounded, self.stored("scores")))

    def overall_scores(self) -> dict[str, float]:
        return {
            row["metric"]: row["value"]
            for row in self.stored("scores")
            if row["topic"] is None and row["value"] is not None
        }

    def shard_tables(self, inputs: list[str], results: list[str]) -> Iterator[pa.Table]:
        """The live rows of each shard, with these input columns and these columns of their assignment."""
        for shard in self.manifest.shards:
            parts = [(shard.rows, inputs), (shard.stages["assign"], results)]
            columns = [column for name, wanted in parts for column in self.folder.read_table(name, wanted).columns]
            table = pa.table(columns, names=[*inputs, *results])
            yield table.take(shard.live_rows()) if shard.dropped else table

    def stored(self, name: str) -> list[dict]:
        return self.folder.read_table(self.manifest.tables[name]).to_pylist()

    def _history(self) -> Rows:
        earlier = (self.folder.manifest(number) for number in self.folder.versions() if number < self.manifest.version)
        rows = [version_row(manifest) for manifest in (*earlier, self.manifest)]
        return Rows(list(rows[0]), rows)

    def _documents(self, text: bool) -> Rows:
        names = metadata_names(self.shard_tables(["meta"], []))
        tables = self.shard_tables(["id", "date", "meta", *["text"] * text], _VERDICT)
        return document_rows(tables, names, text=text)

    def _segments(self, text: bool) -> Rows:
        tables = self.shard_tables(["speakers", "start_seconds"], [])
        known = {name for table in tables for name in table.column_names if table[name].null_count < len(table)}
        spoken = [*["speakers"] * ("speakers" in known), *["start_seconds", "end_seconds"] * ("start_seconds" in known)]

        def rows() -> Iterator[dict]:
            for row, segment in self._nested("segments", [*SPEECH_COLUMNS, *["text"] * text]):
                start, end = segment["start"], segment["end"]
                extra = {"text": row["text"][start:end]} if text else {}
                yield segment | dict.fromkeys(spoken) | speech_in(row, start, end) | extra

        return Rows(["id", "start", "end", "topic", "score", *spoken, *["text"] * text], rows())

    def _nested(self, column: str, inputs: list[str]) -> Iterator[tuple[dict, dict]]:
        """Each item of a list column, with its row."""
        for table in self.shard_tables(["id", *inputs], [column]):
            for row in table.to_pylist():
                yield from ((row, {"id": row["id"], **rounded(item)}) for item in row[column])

    def _groups(self, level: str) -> Rows:
        sizes = {(row["level"], row["id"]): row["size"] for row in self.stored("sizes")}
        topics = self.manifest.topics if level == "topic" else []
        scores: dict[int, dict[str, float]] = {}
        for row in self.stored("scores") if level == "topic" else []:
            scores.setdefault(row["topic"], {})[row["metric"]] = row["value"]
        parent = {"topic": "theme", "subtopic": "topic"}.get(level)
        rows = [
            {
                level: row["id"],
                "name": topics[row["id"]].name if topics else row["name"],
                "keywords": row["keywords"],
                "size": sizes.get((level, row["id"]), 0),
                **({"description": topics[row["id"]].description or None} if topics else {}),
                **{count: sizes.get((count, row["id"]), 0) for count in ("segments", "confident") if topics},
                **({parent: row["parent"]} if parent else {}),
                **({"negative_keywords": row["negative_keywords"]} if row["negative_keywords"] else {}),
                **rounded(scores.get(row["id"], {})),
                "examples": row["examples"],
            }
            for row in self.stored("descriptions")
            if row["level"] == level
        ]
        columns = max((list(row) for row in rows), key=len)
        return Rows(columns, sorted(rows, key=lambda row: row[level]))


def version_row(manifest: Manifest) -> dict[str, Any]:
    counts = {name: manifest.counts[name] for name in ("documents", "topics", "added", "updated", "removed", "moved")}
    return {"version": manifest.version, "created": manifest.created, "action": manifest.action} | counts


def metadata_names(tables: Iterable[pa.Table]) -> dict[str, str]:
    """Each metadata column's name in the output, where one that would collide gains the prefix `meta_`."""
    found = dict.fromkeys(key for table in tables for meta in table["meta"].to_pylist() for key in json.loads(meta))
    # Compared without case, as databases and spreadsheets compare column names.
    reserved = {*DOCUMENT_COLUMNS, "text"}
    taken = reserved | {key.casefold() for key in found}
    names = {}
    for key in found:
        name = key
        if key.casefold() in reserved:
            while name.casefold() in taken:
                name = f"meta_{name}"
            taken.add(name.casefold())
        names[key] = name
    return names


def document_rows(tables: Iterable[pa.Table], names: dict[str, str], *, text: bool) -> Rows:
    own = [*DOCUMENT_COLUMNS, *["text"] * text]

    def rows() -> Iterator[dict]:
        for table in tables:
            for row, meta in zip(table.select(own).to_pylist(), table["meta"].to_pylist(), strict=True):
                values = json.loads(meta)
                yield rounded(row) | {name: values.get(key) for key, name in names.items()}

    return Rows([*own, *names.values()], rows())


def rounded(row: dict) -> dict:
    return {key: round(value, 4) if isinstance(value, float) else value for key, value in row.items()}
