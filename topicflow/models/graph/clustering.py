"""Clustering on neighbour graphs of meaning and wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from topicflow.models.clustering.communities import cut_share
from topicflow.models.clustering.levels import map_on_cores
from topicflow.models.clustering.neighbours import graph_of, neighbours_for, smoothed
from topicflow.models.clustering.partition import exact_partition, principal
from topicflow.models.common.classifier import refine_labels
from topicflow.models.common.features import Features, lsa_rank_for
from topicflow.models.common.topic_count import search_neighbours
from topicflow.support.arrays import membership, unit_rows

# The weights of wording that are tried beside meaning, whose weight is 1. The first is meaning alone.
# Weights between these did no better, and a higher one lets a single shared word make a cluster.
_WORDING_WEIGHTS = (0.0, 0.45)
# Rounds of averaging with neighbours. A few draw each cluster together; many would merge the clusters.
_SMOOTHING_STEPS = 5
# Vectors are smoothed on at least this many principal axes. Dropping the rest saves time and some noise.
_MIN_SMOOTHING_RANK = 60
# The k-means runs that vote on the clusters, which leaves less to the seed.
_CONSENSUS_RUNS = 5
# The neighbours of this many texts fit in the processor's cache.
_BLOCK_ROWS = 16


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

    weight: float
    graph: sparse.csr_matrix
    vectors: np.ndarray


def cluster_texts(
    features: Features, count: int, options: ClusteringOptions, neighbours: np.ndarray | None = None
) -> Clustering:
    """Divide texts into exactly `count` clusters. `neighbours` may be ready from `search_neighbours`."""
    if neighbours is None:
        neighbours = search_neighbours(features, options.n_neighbors)
    weights = _WORDING_WEIGHTS if options.wording_weight is None else [options.wording_weight]
    blends = _blends(features, neighbours, weights, count, options.n_neighbors)
    blend = _cleanest_blend(blends, count, options.seed)

    rank = lsa_rank_for(count)
    labels = _consensus_kmeans(blend.vectors, count, options.seed)
    labels = refine_labels(features.joined(rank, blend.weight), features.counts, blend.graph, labels)
    return Clustering(labels, blend.graph, rank, blend.weight)


def _blends(
    features: Features, neighbours: np.ndarray, weights: Sequence[float], count: int, n_links: int
) -> list[_Blend]:
    """Make a blend for each weight. Its graph links each text to those of its `neighbours` that are nearest in it."""
    rank = lsa_rank_for(count)
    in_wording = _similarities(unit_rows(features.wording[:, :rank]), neighbours)
    in_meaning = in_wording if features.meaning is None else _similarities(features.meaning, neighbours)
    n_links = neighbours_for(len(features), n_links)
    blends = []
    for weight in weights:
        nearest_first = np.argsort(-(in_meaning + weight**2 * in_wording), axis=1, kind="stable")
        graph = graph_of(np.take_along_axis(neighbours, nearest_first[:, :n_links], axis=1))
        vectors = principal(features.joined(rank, weight), max(2 * count, _MIN_SMOOTHING_RANK))
        blends.append(_Blend(weight, graph, principal(smoothed(vectors, graph, _SMOOTHING_STEPS), 2 * count)))
    return blends


def _similarities(vectors: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return the cosine of each unit vector with each of its neighbours, in the shape of `neighbours`."""
    blocks = []
    for start in range(0, len(vectors), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        blocks.append(np.einsum("ij,ikj->ik", vectors[rows], vectors[neighbours[rows]]))
    return np.vstack(blocks)


def _cleanest_blend(blends: list[_Blend], count: int, seed: int) -> _Blend:
    """Return the blend whose clusters cut the fewest links, in its own graph and in that of meaning alone.

    Its own graph would always favour wording, since texts that share one word form tight clusters.
    """
    if len(blends) == 1:
        return blends[0]
    meaning_graph = blends[0].graph
    partitions = map_on_cores(lambda blend: exact_partition(blend.vectors, count, seed), blends)
    costs = []
    for blend, labels in zip(blends, partitions, strict=True):
        costs.append(cut_share(blend.graph, labels) + cut_share(meaning_graph, labels))
    return blends[int(np.argmin(costs))]


def _consensus_kmeans(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Cluster the texts by their vectors and by where several k-means runs put them."""
    runs = map_on_cores(partial(exact_partition, vectors, count), range(seed, seed + _CONSENSUS_RUNS))
    one_hot_runs = [membership(labels, count).T.toarray() for labels in runs]
    votes = principal(np.hstack([*one_hot_runs, vectors]), 2 * count)
    return exact_partition(votes, count, seed)
