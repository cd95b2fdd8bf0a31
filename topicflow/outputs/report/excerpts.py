"""The documents that the report quotes: the points of the map, and the long documents of the reader."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.outputs.tables import Tables

# A few sentences for each point, since the page holds over a thousand points.
_EXCERPT_CHARACTERS = 300

# Tidying white space shortens a text, so more is read than is shown.
_RAW_EXCERPT_CHARACTERS = 4 * _EXCERPT_CHARACTERS

# The reader is a sample to browse, so its list stays short.
_MAX_READER_DOCUMENTS = 12

# A longer document has each segment shortened, so that one book does not swell the page.
_MAX_DOCUMENT_CHARACTERS = 80_000

# The reader takes no further document once it has this much text, which keeps the page light.
_MAX_READER_CHARACTERS = 300_000

# Too little would be left of a still longer document for it to be worth showing.
_MAX_CANDIDATE_CHARACTERS = 20 * _MAX_DOCUMENT_CHARACTERS

# Bounds the time that choosing documents takes in a large corpus.
_MAX_CANDIDATES_PER_SHARD = 2000


@dataclass(frozen=True)
class _Candidate:
    """A document of several segments, which the reader might show."""

    id: str
    length: int
    n_topics: int

    def rank(self) -> tuple[int, int, str]:
        """Return a key that is highest for short documents of many topics, and lowest for any that must be cut."""
        fits_whole = self.length <= _MAX_DOCUMENT_CHARACTERS
        variety = self.n_topics if fits_whole else 0
        return variety, -self.length, self.id


def documents_with_ids(tables: Tables, ids: Sequence[str]) -> Iterator[dict]:
    """Yield the `id`, `text`, `topic` and `segments` of these documents, in stored order."""
    if not ids:
        return
    wanted = pa.array(ids, pa.string())
    for table in tables.shard_tables(["id", "text"], ["topic", "segments"]):
        yield from table.filter(pc.is_in(table["id"], wanted)).to_pylist()


def map_points(tables: Tables, *, by_segment: bool, with_text: bool) -> list[dict]:
    """Return the `id`, `topic`, `text`, `x` and `y` of each point on the map.

    The positions were fixed when the topics were last described. The topics and the text are the current ones.
    """
    positions = tables.stored("map")
    ids = [position["id"] for position in positions]
    documents = {document["id"]: document for document in documents_with_ids(tables, ids)}
    points = []
    for position in positions:
        document = documents.get(position["id"])
        # The document may since have been removed, emptied or shortened.
        if document is None or document["topic"] is None or position["start"] >= len(document["text"]):
            continue
        points.append(_map_point(position, document, by_segment=by_segment, with_text=with_text))
    return sorted(points, key=lambda point: (point["topic"], point["x"]))


def _map_point(position: dict, document: dict, *, by_segment: bool, with_text: bool) -> dict:
    """Build the point for a document, or for its segment that holds the position's `start`."""
    start = position["start"]
    if by_segment:
        segment = next(segment for segment in document["segments"] if segment["end"] > start)
        topic = segment["topic"]
        text = document["text"][start : segment["end"]]
    else:
        topic = document["topic"]
        text = document["text"][start:]
    one_line = " ".join(text[:_RAW_EXCERPT_CHARACTERS].split())
    return {
        "id": document["id"],
        "topic": topic,
        "text": _shorten(one_line, _EXCERPT_CHARACTERS) if with_text else "",
        "x": round(position["x"], 2),
        "y": round(position["y"], 2),
    }


def reader_documents(tables: Tables, *, with_text: bool) -> list[dict]:
    """Return the `id` and `segments` of a few of the documents that pass through the most topics."""
    ids = _choose_reader_ids(tables)
    documents = sorted(documents_with_ids(tables, ids), key=lambda document: ids.index(document["id"]))
    return [{"id": document["id"], "segments": _reader_segments(document, with_text)} for document in documents]


def _choose_reader_ids(tables: Tables) -> list[str]:
    """Take the best candidates until the reader is full."""
    ids = []
    characters = 0
    for candidate in heapq.nlargest(_MAX_READER_DOCUMENTS, _reader_candidates(tables), key=_Candidate.rank):
        if characters >= _MAX_READER_CHARACTERS:
            break
        ids.append(candidate.id)
        characters += min(candidate.length, _MAX_DOCUMENT_CHARACTERS)
    return ids


def _reader_candidates(tables: Tables) -> Iterator[_Candidate]:
    """Yield documents that have several segments and are not far too long to show."""
    for table in tables.shard_tables(["id"], ["segments"]):
        has_several_segments = pc.greater(pc.list_value_length(table["segments"]), 1)
        for document in table.filter(has_several_segments).slice(0, _MAX_CANDIDATES_PER_SHARD).to_pylist():
            segments = document["segments"]
            length = segments[-1]["end"]
            if length <= _MAX_CANDIDATE_CHARACTERS:
                topics = {segment["topic"] for segment in segments}
                yield _Candidate(document["id"], length, len(topics))


def _reader_segments(document: dict, with_text: bool) -> list[dict]:
    """Return a document's segments that have a topic, each with the `text` to show."""
    limit = _MAX_DOCUMENT_CHARACTERS
    if len(document["text"]) > _MAX_DOCUMENT_CHARACTERS:
        limit //= len(document["segments"])
    segments = []
    for segment in document["segments"]:
        if segment["topic"] is None:
            continue
        text = _collapse_blank_lines(document["text"][segment["start"] : segment["end"]])
        shown = _shorten(text, limit) if with_text else ""
        segments.append({**segment, "text": shown})
    return segments


def _collapse_blank_lines(text: str) -> str:
    return re.sub(r"\n\s*\n\s*", "\n\n", text.strip())


def _shorten(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, and mark the cut with an ellipsis."""
    return text if len(text) <= limit else text[:limit] + "…"
