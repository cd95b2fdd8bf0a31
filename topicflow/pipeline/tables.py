"""The tables that users see, read from one version. Nothing heavy is imported here."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from topicflow.errors import ConfigError, suggest
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

LEVELS = ("theme", "topic", "subtopic")
TABLES = ("documents", "topics", "segments", "shares", "scores")
_VERDICT = ["topic", "score", "confident", "skipped", "theme", "subtopic"]
DOCUMENT_COLUMNS = ["id", "topic", "score", "confident", "skipped", "date", "theme", "subtopic"]


class Rows(NamedTuple):
    """`rows` can be read once. It comes shard by shard, so a table of any size can be written out."""

    columns: list[str]
    rows: Iterable[dict[str, Any]]


class Tables:
    def __init__(self, folder: ProjectFolder, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

    def get(self, name: str, *, level: str = "topic", text: bool = False) -> Rows:
        if name not in TABLES:
            raise ConfigError(f"There is no table {name!r}. {suggest(name, TABLES)}")
        if level not in LEVELS:
            raise ConfigError(f"There is no level {level!r}. {suggest(level, LEVELS)}")
        if level != "topic" and name != "topics":
            raise ConfigError("Only `topics` has levels; `documents` gives all three as columns. Leave --level out.")
        if text and name not in ("documents", "segments"):
            raise ConfigError("Only `documents` and `segments` have text. Leave --with-text out.")
        match name:
            case "topics":
                return self._groups(level)
            case "documents":
                return self._documents(text)
            case "segments":
                return self._segments(text)
            case "shares":
                return Rows(["id", "topic", "share"], self._nested("shares", text=False))
        return Rows(["metric", "topic", "value"], map(_rounded, self._stored("scores")))

    def overall_scores(self) -> dict[str, float]:
        return {row["metric"]: row["value"] for row in self._stored("scores") if row["topic"] is None}

    def shard_tables(self, inputs: list[str], results: list[str]) -> Iterator[pa.Table]:
        """The live rows of each shard, with these input columns and these columns of their assignment."""
        for shard in self.manifest.shards:
            parts = [(shard.rows, inputs), (shard.stages["assign"], results)]
            columns = [column for name, wanted in parts for column in self.folder.read_table(name, wanted).columns]
            table = pa.table(columns, names=[*inputs, *results])
            yield table.take(shard.live_rows()) if shard.dropped else table

    def _stored(self, name: str) -> list[dict]:
        return self.folder.read_table(self.manifest.tables[name]).to_pylist()

    def _documents(self, text: bool) -> Rows:
        names = metadata_names(self.shard_tables(["meta"], []))
        tables = self.shard_tables(["id", "date", "meta", *["text"] * text], _VERDICT)
        return document_rows(tables, names, text=text)

    def _segments(self, text: bool) -> Rows:
        return Rows(["id", "start", "end", "topic", "score", *["text"] * text], self._nested("segments", text=text))

    def _nested(self, column: str, *, text: bool) -> Iterator[dict]:
        for table in self.shard_tables(["id", *["text"] * text], [column]):
            for row in table.to_pylist():
                for item in row[column]:
                    extra = {"text": row["text"][item["start"] : item["end"]]} if text else {}
                    yield {"id": row["id"], **_rounded(item), **extra}

    def _groups(self, level: str) -> Rows:
        sizes = {(row["level"], row["id"]): row["size"] for row in self._stored("sizes")}
        names = {topic.id: topic.name for topic in self.manifest.topics} if level == "topic" else {}
        scores: dict[int, dict[str, float]] = {}
        for row in self._stored("scores") if level == "topic" else []:
            scores.setdefault(row["topic"], {})[row["metric"]] = row["value"]
        parent = {"topic": "theme", "subtopic": "topic"}.get(level)
        rows = [
            {
                level: row["id"],
                "name": names.get(row["id"], row["name"]),
                "keywords": row["keywords"],
                "size": sizes.get((level, row["id"]), 0),
                **({"segments": sizes.get(("segments", row["id"]), 0)} if level == "topic" else {}),
                **({parent: row["parent"]} if parent else {}),
                **({"negative_keywords": row["negative_keywords"]} if row["negative_keywords"] else {}),
                **_rounded(scores.get(row["id"], {})),
                "examples": row["examples"],
            }
            for row in self._stored("descriptions")
            if row["level"] == level
        ]
        return Rows(list(rows[0]), sorted(rows, key=lambda row: row[level]))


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
                yield _rounded(row) | {name: values.get(key) for key, name in names.items()}

    return Rows([*own, *names.values()], rows())


def _rounded(row: dict) -> dict:
    return {key: round(value, 4) if isinstance(value, float) else value for key, value in row.items()}
