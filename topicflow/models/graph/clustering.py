"""Clustering on neighbour graphs of meaning and wording."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.arrays import membership
from topicflow.clustering.communities import cut_share
from topicflow.clustering.neighbours import neighbour_graph, smoothed
from topicflow.clustering.partition import exact_partition, principal
from topicflow.models.common.classifier import revised
from topicflow.models.common.features import Features

_FULL_WEIGHT = 0.6
_SMOOTHING_STEPS = 5
_RESTARTS = 5


@dataclass(frozen=True)
class Clustering:
    """`rank` and `weight` are the arguments of `Features.joined` that suit these texts."""

    labels: np.ndarray
    graph: sparse.csr_matrix
    rank: int
    weight: float


class View:
    """One blend of meaning and wording: its graph, and its vectors smoothed along that graph."""

    def __init__(self, vectors: np.ndarray, count: int, n_neighbors: int) -> None:
        self.graph = neighbour_graph(vectors, n_neighbors)
        self.vectors = principal(smoothed(vectors, self.graph, _SMOOTHING_STEPS), 2 * count)

    def blur(self, count: int, seed: int) -> float:
        return cut_share(self.graph, exact_partition(self.vectors, count, seed))


def cluster(features: Features, count: int, n_neighbors: int, weight: float | None, seed: int) -> Clustering:
    """Exactly `count` groups. With no `weight` for wording, the texts settle it."""
    # The weaker axes of wording follow single words that cut across topics.
    rank = 2 * count + 10
    chosen = _FULL_WEIGHT if weight is None else weight
    light, heavy = (View(features.joined(rank, w), count, n_neighbors) for w in (chosen / 2, chosen))
    if weight is None and heavy.blur(count, seed) > light.blur(count, seed):
        # More wording blurs the groups: these texts say the same things in different words.
        chosen /= 2
        light, heavy = View(features.joined(rank, chosen / 2), count, n_neighbors), light
    labels = _consensus(principal(np.hstack([light.vectors, heavy.vectors]), 2 * count), count, seed)
    labels = revised(features.joined(rank, chosen), features.counts, light.graph, labels)
    return Clustering(labels, light.graph, rank, chosen)


def _consensus(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Cluster the texts by where several runs put them, which leaves less to the seed."""
    runs = [membership(exact_partition(vectors, count, seed + run), count).T.toarray() for run in range(_RESTARTS)]
    return exact_partition(principal(np.hstack([*runs, vectors]), 2 * count), count, seed)
