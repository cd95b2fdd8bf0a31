"""The first edition of the rule for the number of clusters, which projects and models of release 0.1 keep."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from topicflow.clustering.communities import communities, cut_share
from topicflow.clustering.neighbours import neighbour_graph
from topicflow.embed.devices import usable_cores

# Leiden's resolution is tried from about 0.18 (few large communities) to 11 (many small ones), in even ratios.
_RESOLUTIONS = 2.0 ** np.arange(-2.5, 3.6, 0.5)
# A community of one or two texts is not a topic.
_MIN_COMMUNITY_SIZE = 3
# Enough neighbours to hold a topic together, and few enough that a small topic stays apart.
_NEIGHBOURS = 15
# Each subsample costs another graph and more runs of Leiden, so there are few.
_N_SUBSAMPLES = 2
# A subsample leaves out enough rows to break up communities that formed by chance.
_SUBSAMPLE_SHARE = 0.6
# Scaled down with the subsample, so that a neighbourhood covers about the same region.
_SUBSAMPLE_NEIGHBOURS = 10
# Without a base cost, two communities with no edge between them would always beat twenty with a few.
_BASE_COST = 0.2
# How much entropy lowers the cost. A higher power gives more topics.
_ENTROPY_POWER = 0.7
# How much instability raises the cost. It is measured on few subsamples, so it counts for less than entropy.
_STABILITY_POWER = 0.35
# The adjusted Rand index can be zero or negative, and the cost is divided by it.
_MIN_STABILITY = 0.01


@dataclass(frozen=True)
class _Subsample:
    """Some rows of the vectors, and the neighbour graph of those rows alone."""

    rows: np.ndarray
    graph: sparse.csr_matrix


def choose_count(vectors: np.ndarray, seed: int) -> int:
    """Estimate the number of clusters among unit vectors of shape (rows, dimensions).

    Leiden is run at a range of resolutions, and the partition with the lowest cost gives the count. The cost is low
    for a partition that cuts few edges, has high entropy, and is found again in subsamples of the rows.
    """
    graph = neighbour_graph(vectors, _NEIGHBOURS)
    subsamples = _draw_subsamples(vectors, seed)
    with ThreadPoolExecutor(usable_cores()) as pool:
        partitions = list(pool.map(communities, repeat(graph), _RESOLUTIONS, repeat(seed)))

    best_cost = np.inf
    best_count = 1
    for resolution, labels in zip(_RESOLUTIONS, partitions, strict=True):
        count = int((np.bincount(labels) >= _MIN_COMMUNITY_SIZE).sum())
        if count < 2:
            continue
        cost = _partition_cost(graph, labels)
        if cost >= best_cost:
            continue  # Instability could only raise the cost, so it need not be measured.
        cost /= _stability(labels, subsamples, resolution, seed) ** _STABILITY_POWER
        if cost < best_cost or (cost == best_cost and count < best_count):
            best_cost = cost
            best_count = count
    return best_count


def _draw_subsamples(vectors: np.ndarray, seed: int) -> list[_Subsample]:
    """Random subsets of the rows, each with its neighbour graph."""
    rng = np.random.default_rng(seed)
    size = round(len(vectors) * _SUBSAMPLE_SHARE)
    subsamples = []
    for _ in range(_N_SUBSAMPLES):
        rows = np.sort(rng.permutation(len(vectors))[:size])
        subsamples.append(_Subsample(rows, neighbour_graph(vectors[rows], _SUBSAMPLE_NEIGHBOURS)))
    return subsamples


def _partition_cost(graph: sparse.csr_matrix, labels: np.ndarray) -> float:
    """A cost that rises with the edges cut and the number of communities, and falls with their entropy."""
    shares = np.bincount(labels) / len(labels)
    entropy = -np.sum(shares * np.log(shares))
    communities_per_node = len(shares) / len(labels)
    return (cut_share(graph, labels) + _BASE_COST + communities_per_node) / entropy**_ENTROPY_POWER


def _stability(labels: np.ndarray, subsamples: list[_Subsample], resolution: float, seed: int) -> float:
    """The mean adjusted Rand index between a partition and those of the subsamples at the same resolution."""
    agreements = [
        adjusted_rand_score(labels[subsample.rows], communities(subsample.graph, resolution, seed))
        for subsample in subsamples
    ]
    return max(float(np.mean(agreements)), _MIN_STABILITY)
