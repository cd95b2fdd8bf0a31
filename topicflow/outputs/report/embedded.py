"""The documents that the single file holds: all that fit, and otherwise an equal number from every topic."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.documents import read_documents
from topicflow.outputs.report.page import script_json

# A document is stored as a list of these, since their names would take more room than a short text.
FIELDS = ["id", "topic", "subtopic", "score", "confident", "date", "meta", "text", "length", "segments", "hidden"]

# The least that a document takes beside its id and text.
_MIN_OVERHEAD_BYTES = 40

# A document is cut at this share of the room, so that one book does not take it all.
_MAX_SHARE_OF_ROOM = 0.1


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
    # The page's script knows that a document with no segments is all one.
    if len(document["segments"]) == 1:
        compact["segments"] = []
    return script_json([compact[name] for name in FIELDS])


def _in_order_of_choice(data: ReportData, mapped_ids: Collection[str]) -> pa.Table:
    """Return the `id` and `length` of each document that has a topic. Topics take turns, and pick at random."""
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
