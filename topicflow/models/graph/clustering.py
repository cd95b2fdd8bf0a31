"""Clustering on neighbour graphs of meaning and wording."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.arrays import membership
from topicflow.clustering.communities import cut_share
from topicflow.clustering.neighbours import neighbour_graph, smoothed
from topicflow.clustering.partition import exact_partition, principal
from topicflow.models.common.classifier import refine_labels
from topicflow.models.common.features import Features, lsa_rank_for

# The weight of wording beside meaning, whose weight is 1, unless the user gives one or half of it does better.
_DEFAULT_WORDING_WEIGHT = 0.6
# Rounds of averaging with neighbours. A few draw each cluster together; many would merge the clusters.
_SMOOTHING_STEPS = 5
# The k-means runs that vote on the clusters, which leaves less to the seed.
_CONSENSUS_RUNS = 5


@dataclass(frozen=True)
class ClusteringOptions:
    """The settings of `cluster`. With `wording_weight` None, the weight is chosen from the texts."""

    n_neighbors: int
    wording_weight: float | None
    seed: int


@dataclass(frozen=True)
class Clustering:
    """Each text's cluster, the texts' neighbour graph, and the arguments of `Features.joined` that suit them."""

    labels: np.ndarray
    graph: sparse.csr_matrix
    wording_rank: int
    wording_weight: float


@dataclass(frozen=True)
class _Blend:
    """One blend of meaning and wording: its neighbour graph, and its vectors smoothed along that graph."""

    graph: sparse.csr_matrix
    vectors: np.ndarray


def cluster(features: Features, count: int, options: ClusteringOptions) -> Clustering:
    """Divide texts into exactly `count` clusters, on two blends at once: the wording weight, and half of it."""
    seed = options.seed
    rank = lsa_rank_for(count)

    def blend(weight: float) -> _Blend:
        vectors = features.joined(rank, weight)
        graph = neighbour_graph(vectors, options.n_neighbors)
        return _Blend(graph, principal(smoothed(vectors, graph, _SMOOTHING_STEPS), 2 * count))

    weight = _DEFAULT_WORDING_WEIGHT if options.wording_weight is None else options.wording_weight
    light = blend(weight / 2)
    heavy = blend(weight)
    if options.wording_weight is None and _cut_cost(heavy, count, seed) > _cut_cost(light, count, seed):
        # More wording makes the clusters less distinct: these texts say the same things in different words.
        weight /= 2
        heavy = light
        light = blend(weight / 2)

    both_blends = principal(np.hstack([light.vectors, heavy.vectors]), 2 * count)
    labels = _consensus_kmeans(both_blends, count, seed)
    labels = refine_labels(features.joined(rank, weight), features.counts, light.graph, labels)
    return Clustering(labels, light.graph, rank, weight)


def _cut_cost(blend: _Blend, count: int, seed: int) -> float:
    """Return the share of edge weight that runs between a blend's k-means clusters. Lower is more distinct."""
    return cut_share(blend.graph, exact_partition(blend.vectors, count, seed))


def _consensus_kmeans(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Cluster the texts by their vectors and by where several k-means runs put them."""
    one_hot_runs = []
    for run in range(_CONSENSUS_RUNS):
        labels = exact_partition(vectors, count, seed + run)
        one_hot_runs.append(membership(labels, count).T.toarray())
    votes = principal(np.hstack([*one_hot_runs, vectors]), 2 * count)
    return exact_partition(votes, count, seed)
