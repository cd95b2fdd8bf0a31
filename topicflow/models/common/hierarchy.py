"""Themes above a model's topics and subtopics below them."""

from dataclasses import dataclass

import numpy as np

from topicflow.models.clustering.partition import exact_partition, principal_components, ward_merge
from topicflow.support.arrays import centroids

# A topic of n texts gets about sqrt(n / this) subtopics, so that both their number and their size grow with it.
_SUBTOPIC_SCALE = 30
# More subtopics than this are hard to take in at a glance.
_MAX_SUBTOPICS = 6
# A topic is divided on this many of its principal axes, which is ample for so few parts.
_SUBTOPIC_RANK = 20


@dataclass(frozen=True)
class Hierarchy:
    """The three levels of a model: themes, topics and subtopics. Each topic has at least one subtopic."""

    # Each topic's theme.
    themes: np.ndarray
    # Each subtopic's topic.
    parents: np.ndarray
    # Centroids of shape (subtopics, dimensions), in the space of `Features.vectors`.
    subtopic_vectors: np.ndarray

    def subtopics(self, vectors: np.ndarray, topics: np.ndarray) -> np.ndarray:
        """Return each text's nearest subtopic within its topic. Shapes are (texts, dimensions) and (texts,)."""
        is_within_topic = self.parents == topics[:, None]
        similarity = vectors @ self.subtopic_vectors.T
        return np.where(is_within_topic, similarity, -np.inf).argmax(axis=1)

    def with_more_topics(self, count: int) -> "Hierarchy":
        """Return a copy with `count` more topics, each alone in a new theme and with one subtopic."""
        added = np.arange(count)
        return Hierarchy(
            themes=np.append(self.themes, self.themes.max() + 1 + added),
            parents=np.append(self.parents, len(self.themes) + added),
            subtopic_vectors=np.pad(self.subtopic_vectors, ((0, count), (0, 0))),
        )


def fit_hierarchy(vectors: np.ndarray, topics: np.ndarray, n_topics: int, seed: int) -> Hierarchy:
    """Merge topics into themes and divide them into subtopics. Shapes are (texts, dimensions) and (texts,)."""
    sizes = np.bincount(topics, minlength=n_topics)
    n_themes = int(np.ceil(np.sqrt(n_topics)))
    # With square roots, a large topic cannot claim a theme by size alone.
    themes = ward_merge(centroids(vectors, topics, n_topics), np.sqrt(sizes + 1), n_themes)
    subtopics = [_subtopic_centroids(vectors[topics == topic], seed) for topic in range(n_topics)]
    return build_hierarchy(themes, subtopics)


def build_hierarchy(themes: np.ndarray, subtopics: list[np.ndarray]) -> Hierarchy:
    """Build a hierarchy from each topic's theme and its subtopics' centroids, of shape (subtopics, dimensions)."""
    subtopics_per_topic = [len(centres) for centres in subtopics]
    parents = np.repeat(np.arange(len(subtopics)), subtopics_per_topic)
    return Hierarchy(themes, parents, np.vstack(subtopics))


def _subtopic_centroids(members: np.ndarray, seed: int) -> np.ndarray:
    """Cluster the vectors of one topic's texts, and return the centroids, largest cluster first."""
    count = int(np.clip(round(np.sqrt(len(members) / _SUBTOPIC_SCALE)), 1, _MAX_SUBTOPICS))
    labels = np.zeros(len(members), np.int64)
    if count > 1:
        centred = members - members.mean(axis=0)
        labels = exact_partition(principal_components(centred, _SUBTOPIC_RANK), count, seed)
    largest_first = np.argsort(-np.bincount(labels, minlength=count), kind="stable")
    return centroids(members, labels, count)[largest_first]
