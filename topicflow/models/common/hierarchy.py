"""Themes above a model's topics and subtopics below them. Each level is a division that comes back in resamples."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from topicflow.models.clustering.neighbours import nearest
from topicflow.models.clustering.partition import (
    exact_partition,
    group_means,
    map_on_cores,
    principal_components,
    ward_merge,
)
from topicflow.models.common.topic_count import (
    adjusted_rand_index,
    candidate_counts,
    measure_level,
    most_themes,
    resample,
    theme_count,
)
from topicflow.support.arrays import centroids, membership

# Themes are broad, so this many texts show them. The texts come in the order of their hashes: the first are a sample.
_THEME_TEXTS = 2500
# Enough neighbours for a text to keep its links in any resample.
_THEME_NEIGHBOURS = 30
# The weight of a topic's centroid beside the votes of its texts. It places a topic that has no text in the sample.
_CENTROID_WEIGHT = 0.5

# A topic of n texts gets at most sqrt(n / this) subtopics, so that both their number and their size can grow with it.
_SUBTOPIC_SCALE = 15
# More subtopics than this are hard to take in at a glance.
_MAX_SUBTOPICS = 6
# A topic is divided on this many of its principal axes, which is ample for so few parts.
_SUBTOPIC_RANK = 20
# A topic is halved at random this many times, and each half has at most this many texts, which bounds the time.
_HALVINGS = 4
_MAX_HALF = 150
# A division is real if those of two halves have this adjusted Rand index. Structureless texts give about 0.1.
_MIN_AGREEMENT = 0.25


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
    themes = _themes(vectors, topics, n_topics, seed)
    subtopics = [_subtopic_centroids(vectors[topics == topic], seed) for topic in range(n_topics)]
    return build_hierarchy(themes, subtopics)


def build_hierarchy(themes: np.ndarray, subtopics: list[np.ndarray]) -> Hierarchy:
    """Build a hierarchy from each topic's theme and its subtopics' centroids, of shape (subtopics, dimensions)."""
    subtopics_per_topic = [len(centres) for centres in subtopics]
    parents = np.repeat(np.arange(len(subtopics)), subtopics_per_topic)
    return Hierarchy(themes, parents, np.vstack(subtopics))


def _themes(vectors: np.ndarray, topics: np.ndarray, n_topics: int, seed: int) -> np.ndarray:
    """Find the broad clusters that come back best in resamples, and group the topics whose texts they put together."""
    if n_topics <= most_themes(n_topics):
        return np.arange(n_topics)
    sample = vectors[:_THEME_TEXTS]
    counts = [count for count in candidate_counts(len(sample)) if count <= most_themes(n_topics)]
    neighbours, _ = nearest(sample, _THEME_NEIGHBOURS)
    resamples = resample(sample, neighbours, max(counts), seed, few=True)
    count = theme_count(map_on_cores(partial(measure_level, sample, resamples), counts), n_topics)

    votes = np.hstack([membership(each.partition(count), count).T.toarray() for each in resamples])
    profiles = [
        centroids(votes, topics[: len(sample)], n_topics),
        _CENTROID_WEIGHT * centroids(vectors, topics, n_topics),
    ]
    return ward_merge(np.hstack(profiles), np.bincount(topics, minlength=n_topics) + 1, count)


def _subtopic_centroids(members: np.ndarray, seed: int) -> np.ndarray:
    """Cluster the vectors of one topic's texts, and return the centroids, largest cluster first."""
    most = min(round(np.sqrt(len(members) / _SUBTOPIC_SCALE)), _MAX_SUBTOPICS)
    count = 1
    labels = np.zeros(len(members), np.int64)
    if most > 1:
        reduced = principal_components(members - members.mean(axis=0), _SUBTOPIC_RANK)
        count = _subtopic_count(reduced, most, seed)
        labels = exact_partition(reduced, count, seed)
    largest_first = np.argsort(-np.bincount(labels, minlength=count), kind="stable")
    return centroids(members, labels, count)[largest_first]


def _subtopic_count(vectors: np.ndarray, most: int, seed: int) -> int:
    """Return the most parts, up to `most`, into which two separate halves of the rows divide alike."""
    rng = np.random.default_rng(seed)
    half = min(len(vectors) // 2, _MAX_HALF)
    counts = np.arange(2, most + 1)
    agreement = np.zeros(len(counts))
    for _ in range(_HALVINGS):
        rows = vectors[rng.permutation(len(vectors))[: 2 * half]]
        pairs = zip(_divisions(rows[:half], rows, counts), _divisions(rows[half:], rows, counts), strict=True)
        agreement += [adjusted_rand_index(first, second) / _HALVINGS for first, second in pairs]
    return int(counts[agreement >= _MIN_AGREEMENT].max(initial=1))


def _divisions(half: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Cluster `half` by Ward's rule at each count, and label all `rows` with their nearest clusters."""
    # `assign` needs this module, and should not wait for this import.
    from scipy.cluster.hierarchy import fcluster, ward

    tree = ward(half)
    divisions = []
    for count in counts:
        centres, _ = group_means(half, fcluster(tree, count, "maxclust") - 1)
        divisions.append((rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1))
    return divisions
