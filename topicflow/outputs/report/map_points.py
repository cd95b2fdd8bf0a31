"""The points of the map: a sample of texts, each with its place, its current topic and its first words."""

import numpy as np

from topicflow.outputs.report.documents import read_documents, without_hidden
from topicflow.outputs.report.wording import shortened
from topicflow.outputs.tables import Tables

# A few sentences for each point, since the page holds over a thousand points.
_EXCERPT_CHARACTERS = 300

# Points are kept this share of the map's width apart, which is about one dot on a laptop.
_MIN_GAP = 1 / 110

# Enough for a pile of a hundred points to open out.
_SPREADING_ROUNDS = 40


def map_points(tables: Tables) -> list[dict]:
    """Return the `id`, `start`, `topic`, `subtopic`, `text`, `x` and `y` of each point. Ignored topics have none.

    The positions were fixed when the topics were last described. The topics and the text are the current ones.
    """
    positions = tables.stored("map")
    ids = [position["id"] for position in positions]
    documents = {document["id"]: document for document in read_documents(tables, ids, columns=())}
    counted_ids = {topic.id for topic in tables.manifest.counted_topics}
    by_segment = tables.manifest.settled.unit == "segment"
    points = []
    places = []
    for position in positions:
        document = documents.get(position["id"])
        # The document may since have been removed, emptied or shortened.
        if document is None or document["topic"] is None or position["start"] >= document["length"]:
            continue
        point = _point(document, position["start"], by_segment=by_segment)
        if point["topic"] in counted_ids:
            points.append(point)
            places.append([position["x"], position["y"]])
    for point, (x, y) in zip(points, spread(np.array(places).reshape(-1, 2)).round(4).tolist(), strict=True):
        point.update(x=x, y=y)
    return sorted(points, key=lambda point: (point["topic"], point["x"]))


def _point(document: dict, start: int, *, by_segment: bool) -> dict:
    """Build the point for a document, or for its segment that holds `start`."""
    point = {"id": document["id"], "start": start, "topic": document["topic"], "subtopic": document["subtopic"]}
    end = document["length"]
    if by_segment:
        segment = next(segment for segment in document["segments"] if segment["end"] > start)
        end = segment["end"]
        # Only whole documents have a stored subtopic.
        point.update(topic=segment["topic"], subtopic=None)
    text = without_hidden(document["text"], document["hidden"], start, end)
    return point | {"text": shortened(text, _EXCERPT_CHARACTERS)}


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
