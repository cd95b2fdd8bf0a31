"""The report's documents: read them for display, choose those that fit in the file, and place them on the map.

The file holds all the documents if they fit, and otherwise an equal number from every topic.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.exports.statistics import trends
from topicflow.exports.statistics.mentions import shows_mentions
from topicflow.exports.tables import Tables
from topicflow.report.data import ReportData
from topicflow.report.page import script_json
from topicflow.report.wording import shortened
from topicflow.store.manifest import Shard

_RESULT_COLUMNS = ["topic", "subtopic", "score", "confident", "segments"]

# The page shows a score as a whole percentage.
_SCORE_DECIMALS = 3

# A document is stored as a list of these, since their names would take more room than a short text.
FIELDS = [
    "id",
    "topic",
    "subtopic",
    "score",
    "confident",
    "date",
    "meta",
    "text",
    "length",
    "segments",
    "hidden",
    "mentions",
]

# Each of its mentions is a list too.
_MENTION_FIELDS = ["topic", "start", "end", "score", "sentiment"]

# The least that a document takes beside its id and text.
_MIN_OVERHEAD_BYTES = 40

# A document is cut at this share of the room, so that one book does not take it all.
_MAX_SHARE_OF_ROOM = 0.1

# A few sentences for each point, since the page holds over a thousand points.
_EXCERPT_CHARACTERS = 300

# Points are kept this share of the map's width apart, which is about one dot on a laptop.
_MIN_GAP = 1 / 110

# Enough for a pile of a hundred points to open out.
_SPREADING_ROUNDS = 40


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
            for mention in document.setdefault("mentions", []):
                mention["score"] = round(mention["score"], _SCORE_DECIMALS)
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
    if shows_mentions(tables.manifest):
        parts.append(tables.results(shard, ["mentions"]).take(rows))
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


@dataclass(frozen=True)
class Embedded:
    """Documents for the page: each as JSON, and how many of them hold only the start of their text."""

    rows: list[str] = field(default_factory=list)
    n_shortened: int = 0


def embed_documents(data: ReportData, room: int, mapped_ids: Collection[str]) -> Embedded:
    """Choose and encode documents that take at most `room` bytes. Those on the map come first in their topic."""
    candidates = _in_order_of_choice(data, mapped_ids)
    lengths = candidates["length"].to_numpy() if data.with_text else np.zeros(len(candidates), int)
    longest = int(room * _MAX_SHARE_OF_ROOM)
    if (lengths + _MIN_OVERHEAD_BYTES).sum() <= room * (1 - _MAX_SHARE_OF_ROOM):
        longest = room
    # A lower bound on each one's size saves reading those that cannot fit.
    least_bytes = np.minimum(lengths, longest) + pc.binary_length(candidates["id"]).to_numpy() + _MIN_OVERHEAD_BYTES
    ids = candidates["id"][: int(np.searchsorted(least_bytes.cumsum(), room, side="right"))].to_pylist()
    documents = {document["id"]: document for document in read_documents(data.tables, ids, data.columns)}

    rows = {}
    n_shortened = 0
    for document_id in ids:
        document = documents[document_id]
        row = _encode(document, longest)
        size = len(row.encode()) + len(",")
        if size <= room:
            room -= size
            rows[document_id] = row
            if len(document["text"]) > longest:
                n_shortened += 1
    return Embedded([rows[document_id] for document_id in documents if document_id in rows], n_shortened)


def _encode(document: dict, longest: int) -> str:
    compact = document | {"text": document["text"][:longest]}
    compact["mentions"] = [[mention[name] for name in _MENTION_FIELDS] for mention in document["mentions"]]
    # The page's script knows that a document with no segments is all one.
    if len(document["segments"]) == 1:
        compact["segments"] = []
    return script_json([compact[name] for name in FIELDS])


def _in_order_of_choice(data: ReportData, mapped_ids: Collection[str]) -> pa.Table:
    """Return each assigned document's `id` and `length`, round-robin by topic and at random within one."""
    shards = []
    for table in data.tables.shard_tables(["id"], ["topic", "segments"]):
        table = table.filter(pc.is_valid(table["topic"]))
        segments = table["segments"].combine_chunks()
        last_segments = pc.list_value_length(segments).to_numpy().cumsum() - 1
        lengths = segments.flatten().field("end").take(last_segments).cast(pa.int64())
        shards.append(pa.table({"id": table["id"].cast(pa.string()), "topic": table["topic"], "length": lengths}))
    documents = pa.concat_tables(shards)

    def is_absent_from(ids: Collection[str]) -> np.ndarray:
        return pc.invert(pc.is_in(documents["id"], pa.array(ids, pa.string()))).to_numpy()

    example_ids = [example["id"] for topic in data.topics for example in topic["examples"]]
    topics = documents["topic"].to_numpy()
    draws = np.random.default_rng(0).random(len(documents))
    by_topic = np.lexsort((draws, is_absent_from(mapped_ids), is_absent_from(example_ids), topics))
    sorted_topics = topics[by_topic]
    turns = np.arange(len(topics)) - np.searchsorted(sorted_topics, sorted_topics)
    return documents.take(by_topic[np.argsort(turns, kind="stable")])


def map_points(tables: Tables) -> list[dict]:
    """Return the `id`, `start`, `end`, `topic`, `subtopic`, `text`, `x` and `y` of each point that is not ignored.

    The positions were fixed when the topics were last described. The topics and the text are the current ones.
    """
    positions = tables.stored("map")
    ids = [position["id"] for position in positions]
    documents = {document["id"]: document for document in read_documents(tables, ids, columns=())}
    counted_ids = {topic.id for topic in tables.manifest.counted_topics}
    points = []
    places = []
    for position in positions:
        document = documents.get(position["id"])
        # The document may since have been removed, emptied or shortened.
        if document is None or document["topic"] is None or position["start"] >= document["length"]:
            continue
        point = _point(document, position["start"], tables.manifest.resolved.unit)
        if point and point["topic"] in counted_ids:
            points.append(point)
            places.append([position["x"], position["y"]])
    for point, (x, y) in zip(points, spread(np.array(places).reshape(-1, 2)).round(4).tolist(), strict=True):
        point.update(x=x, y=y)
    return sorted(points, key=lambda point: (point["topic"], point["x"]))


def _point(document: dict, start: int, unit: str) -> dict | None:
    """Build the point for a document, or for its segment that holds `start`, or for any mention that begins there."""
    point = {"id": document["id"], "start": start, "topic": document["topic"], "subtopic": document["subtopic"]}
    end = document["length"]
    if unit == "clause" and len(document["mentions"]) > 1:
        mention = next((mention for mention in document["mentions"] if mention["start"] == start), None)
        if mention is None:
            return None
        end = mention["end"]
        point.update(topic=mention["topic"], subtopic=None, isMention=True)
    if unit == "segment":
        segment = next(segment for segment in document["segments"] if segment["end"] > start)
        end = segment["end"]
        # Only whole documents have a stored subtopic.
        point.update(topic=segment["topic"], subtopic=None)
    text = without_hidden(document["text"], document["hidden"], start, end)
    return point | {"end": end, "text": shortened(text, _EXCERPT_CHARACTERS)}


def spread(places: np.ndarray) -> np.ndarray:
    """Scale places of shape (points, 2) to about -1 to 1, and push apart those that would be drawn as one dot."""
    from scipy.spatial import KDTree

    if len(places) < 2:
        return np.zeros_like(places)
    centre = (places.min(axis=0) + places.max(axis=0)) / 2
    extent = np.ptp(places, axis=0).max() or 1
    gap = 2 * _MIN_GAP
    # A little noise gives points in the very same place a direction to part in.
    places = 2 * (places - centre) / extent + np.random.default_rng(0).normal(0, gap / 20, places.shape)
    for _ in range(_SPREADING_ROUNDS):
        first, second = KDTree(places).query_pairs(gap, output_type="ndarray").T
        offsets = places[first] - places[second]
        distances = np.linalg.norm(offsets, axis=1, keepdims=True)
        pushes = offsets / distances * (gap - distances) / 2
        moves = np.zeros_like(places)
        np.add.at(moves, first, pushes)
        np.add.at(moves, second, -pushes)
        # A point in a pile is pushed by many, and would be thrown far from its topic.
        lengths = np.linalg.norm(moves, axis=1, keepdims=True)
        places += moves * gap / np.maximum(lengths, gap)
    return places
