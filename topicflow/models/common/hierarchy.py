"""Themes above a model's topics and subtopics below them."""

from dataclasses import dataclass

import numpy as np

from topicflow.arrays import centroids
from topicflow.clustering.partition import exact_partition, principal, ward_merge

_SMALLEST_SUBTOPIC = 15
_MOST_SUBTOPICS = 6


@dataclass(frozen=True)
class Hierarchy:
    """`themes[topic]` is a topic's theme, and `parents[subtopic]` a subtopic's topic. Each topic has a subtopic."""

    themes: np.ndarray
    parents: np.ndarray
    subtopic_vectors: np.ndarray

    def subtopics(self, vectors: np.ndarray, topics: np.ndarray) -> np.ndarray:
        """The nearest subtopic within each text's topic, so that the levels nest."""
        return np.where(self.parents == topics[:, None], vectors @ self.subtopic_vectors.T, -np.inf).argmax(axis=1)

    def with_more_topics(self, count: int) -> "Hierarchy":
        """Each is a theme of its own, and has one subtopic."""
        added = np.arange(count)
        themes, parents = (
            np.append(self.themes, self.themes.max() + 1 + added),
            np.append(self.parents, len(self.themes) + added),
        )
        return Hierarchy(themes, parents, np.pad(self.subtopic_vectors, ((0, count), (0, 0))))


def fit_hierarchy(vectors: np.ndarray, topics: np.ndarray, n_topics: int, seed: int) -> Hierarchy:
    sizes = np.bincount(topics, minlength=n_topics)
    # With square roots, a large topic cannot claim a theme by size alone.
    themes = ward_merge(centroids(vectors, topics, n_topics), np.sqrt(sizes + 1), int(np.ceil(np.sqrt(n_topics))))
    split = [subtopic_vectors(vectors[topics == topic], seed) for topic in range(n_topics)]
    return Hierarchy(themes, np.repeat(np.arange(n_topics), [len(part) for part in split]), np.vstack(split))


def subtopic_vectors(members: np.ndarray, seed: int) -> np.ndarray:
    """Centroids of a topic's parts, largest first; more of them for a larger topic."""
    count = int(np.clip(round(np.sqrt(len(members) / (2 * _SMALLEST_SUBTOPIC))), 1, _MOST_SUBTOPICS))
    labels = np.zeros(len(members), np.int64)
    if count > 1:
        labels = exact_partition(principal(members - members.mean(axis=0), 20), count, seed)
    return centroids(members, labels, count)[np.argsort(-np.bincount(labels, minlength=count), kind="stable")]
