"""Splitting a topic into parts, with linear classifiers that take texts from that topic alone."""

from dataclasses import dataclass

import numpy as np

from topicflow.models.common.classifier import fit_discriminant
from topicflow.models.common.features import Features, fit_novelty_test
from topicflow.models.tracking.added_topics import AddedTopic

# As in the default model, whose clustering divides a topic whichever model found it.
_GRAPH_NEIGHBOURS = 10

# A discriminant is far too sure of itself, so it is scaled until its usual lead, in log odds, is this: about 20 to 1.
_USUAL_LEAD = 3

# Turns differences of cosine into log odds: a lead of 0.02 is then a clear one.
_LOG_ODDS_PER_COSINE = 20


@dataclass(frozen=True)
class Division:
    """A linear classifier of a topic's texts into parts. Part 0 stays with the topic.

    Attributes:
        weights: Of shape (dimensions, parts), in the space of `Features.vectors`.
        biases: Of shape (parts,).
    """

    weights: np.ndarray
    biases: np.ndarray

    def parts(self, vectors: np.ndarray) -> np.ndarray:
        """Return the part of each vector."""
        return (vectors @ self.weights + self.biases).argmax(axis=1)

    def largest_first(self, vectors: np.ndarray) -> "Division":
        """Return the parts in the order of their size among these vectors, without those that have none."""
        sizes = np.bincount(self.parts(vectors))
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        return Division(self.weights[:, order], self.biases[order])


def divide_by_labels(vectors: np.ndarray, labels: np.ndarray) -> Division:
    """Learn the division that these labels, numbered from 0, make of vectors of shape (texts, dimensions)."""
    weights, biases = fit_discriminant(vectors, labels)
    scores = np.sort(vectors @ weights + biases, axis=1)
    temperature = max(1.0, float(np.median(scores[:, -1] - scores[:, -2])) / _USUAL_LEAD)
    return Division(weights / temperature, biases / temperature)


def divide_into(members: Features, n_parts: int, seed: int) -> Division:
    """Cluster a topic's texts into parts, largest first."""
    from topicflow.models.graph import ClusteringOptions, cluster_texts

    # In a small topic, the full number of neighbours would join every part to every other.
    n_neighbours = min(_GRAPH_NEIGHBOURS, len(members) // n_parts - 1)
    labels = cluster_texts(members, n_parts, ClusteringOptions(n_neighbours, None, seed)).labels
    return divide_by_labels(members.vectors, labels).largest_first(members.vectors)


def divide_by_centroids(vectors: np.ndarray, centroids: np.ndarray) -> Division:
    """Give each of a topic's vectors its nearest centroid, as subtopics do. The parts come largest first."""
    return Division(_LOG_ODDS_PER_COSINE * centroids.T, np.zeros(len(centroids))).largest_first(vectors)


def as_added_topics(division: Division, members: Features, parents: list[int], first: int) -> list[AddedTopic]:
    """Return every part but part 0 as an added topic. They are to be the clusters from `first` on."""
    part_of_member = division.parts(members.vectors)
    added: list[AddedTopic] = []
    for part in range(1, len(division.biases)):
        rows = np.flatnonzero(part_of_member == part)
        part_members = members.take(rows) if len(rows) else members
        novelty_test = fit_novelty_test(part_members, np.zeros(len(part_members), np.int64), 1)
        added.append(
            AddedTopic(
                words=[],
                weights=(division.weights[:, part] - division.weights[:, 0]).astype(np.float32),
                bias=float(division.biases[part] - division.biases[0]),
                centre=novelty_test.centres[0],
                floor=novelty_test.floor,
                parents=list(parents),
                siblings=list(range(first, first + len(added))),
            )
        )
    return added
