"""The `map` table: a place on the report's map for every passage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from topicflow.commands.export.stored import Batch, StoredFit
from topicflow.errors import ProjectError
from topicflow.outputs.tables import Rows, rounded, with_topic_names

# A passage that was not laid out goes among this many that were. With more, it would drift to its topic's middle.
_NEIGHBOURS = 3

# Keeps the weight of an identical text finite.
_SMALLEST_DISTANCE = 1e-6

# A passage's document and its start in it.
_Key = tuple[str, int]


@dataclass(frozen=True)
class _Landmarks:
    """The passages that t-SNE laid out, with their `vectors`, their `topics` and their `places` on the plane."""

    vectors: np.ndarray
    topics: np.ndarray
    places: np.ndarray

    def place(self, vectors: np.ndarray, topics: np.ndarray) -> np.ndarray:
        """Put each vector among its nearest landmarks, of its own topic if there are any. Of shape (vectors, 2)."""
        places = np.zeros((len(vectors), 2))
        for topic in np.unique(topics):
            is_candidate = self.topics == topic
            if not is_candidate.any():
                is_candidate[:] = True
            distances = 1 - vectors[topics == topic] @ self.vectors[is_candidate].T
            nearest = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
            weights = 1 / np.maximum(np.take_along_axis(distances, nearest, axis=1), _SMALLEST_DISTANCE)
            weights /= weights.sum(axis=1, keepdims=True)
            places[topics == topic] = (weights[:, :, None] * self.places[is_candidate][nearest]).sum(axis=1)
        return places


def map_table(fit: StoredFit) -> Rows:
    """List each passage's coordinates: its own if it is in the sample that was laid out, or else its neighbours'."""
    stored = {(row["id"], row["start"]): [row["x"], row["y"]] for row in fit.tables.stored("map")}
    landmarks = _landmarks(fit, stored)

    def rows() -> Iterator[dict]:
        for batch in fit.batches():
            places = landmarks.place(batch.passages.features(fit.topic_set.model).vectors, batch.topics).tolist()
            for position, key in enumerate(_keys(batch)):
                start, end = batch.passages.spans[position]
                x, y = stored.get(key, places[position])
                passage = {"id": key[0], "start": start, "end": end, "topic": fit.live[batch.topics[position]].id}
                yield rounded(passage | {"x": x, "y": y, "sampled": key in stored})

    table = Rows(["id", "start", "end", "topic", "x", "y", "sampled"], rows())
    return with_topic_names(table, fit.tables.manifest)


def _landmarks(fit: StoredFit, stored: dict[_Key, list[float]]) -> _Landmarks:
    vectors = []
    topics = []
    places: list[list[float]] = []
    for batch in fit.batches():
        keys = _keys(batch)
        positions = [position for position, key in enumerate(keys) if key in stored]
        if positions:
            vectors.append(batch.passages.take(positions).features(fit.topic_set.model).vectors)
            topics.append(batch.topics[positions])
            places.extend(stored[keys[position]] for position in positions)
    if not places:
        raise ProjectError("None of the mapped documents is left. `refresh --refit` draws a new map.")
    return _Landmarks(np.concatenate(vectors), np.concatenate(topics), np.array(places))


def _keys(batch: Batch) -> list[_Key]:
    return [(id_, start) for id_, (start, _) in zip(batch.passages.ids, batch.passages.spans, strict=True)]
