"""Documents as the page shows them: each with its text, its topic, its segments and what cleaning hid."""

import json
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.outputs import trends
from topicflow.outputs.tables import Tables
from topicflow.store.manifest import Shard

_RESULT_COLUMNS = ["topic", "subtopic", "score", "confident", "segments"]

# The page shows a score as a whole percentage.
_SCORE_DECIMALS = 3


def read_documents(tables: Tables, ids: Sequence[str], columns: Collection[str] | None = None) -> Iterator[dict]:
    """Yield the documents with these ids, in stored order, as the tables show them.

    `meta` has a list of values for each of `columns`, or for every column. With `report.text=false`, `text` is empty,
    and only the `columns` that are named are shown.
    """
    if not ids:
        return
    with_text = tables.manifest.config["report"]["text"]
    if columns is None and not with_text:
        columns = ()
    wanted = pa.array(ids, pa.string())
    for shard in tables.manifest.shards:
        for document in _shard_documents(tables, shard, wanted):
            document["length"] = len(document["text"])
            document["meta"] = _shown_metadata(document["meta"], columns)
            document.setdefault("hidden", [])
            if document["score"] is not None:
                document["score"] = round(document["score"], _SCORE_DECIMALS)
            for segment in document["segments"]:
                del segment["score"]
            if not with_text:
                document["text"] = ""
            yield document


def without_hidden(text: str, spans: Sequence[dict], start: int, end: int) -> str:
    """Return a part of a text without its greetings, signatures and the like, which would fill an excerpt."""
    pieces = []
    for span in spans:
        if span["end"] > start and span["start"] < end:
            # An HTML entity is read as its character.
            pieces += [text[start : span["start"]], span["stand_in"] or " "]
            start = span["end"]
    return "".join([*pieces, text[start:end]])


def _shard_documents(tables: Tables, shard: Shard, wanted: pa.Array) -> list[dict]:
    """Read a shard's live rows that are wanted. Only those are masked, which is the slow part."""
    read = tables.folder.read_table
    matches = pc.indices_nonzero(pc.is_in(tables.input_rows(shard, ["id"])["id"], wanted)).to_pylist()
    rows = sorted(set(matches).difference(shard.dropped))
    if not rows:
        return []
    parts = [
        tables.input_rows(shard, ["id", "date", "meta", "text"], rows),
        read(shard.stages["assign"], _RESULT_COLUMNS).take(rows),
    ]
    if "clean" in shard.stages:
        parts.append(read(shard.stages["clean"], ["hidden"]).take(rows))
    return pa.table({name: part[name] for part in parts for name in part.column_names}).to_pylist()


def _shown_metadata(meta: str, columns: Collection[str] | None) -> dict[str, list[str]]:
    shown = {}
    for column, value in json.loads(meta).items():
        if columns is None or column in columns:
            groups = [group for group in trends.groups_of(value) if group]
            if groups:
                shown[column] = groups
    return shown
