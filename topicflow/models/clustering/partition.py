"""k-means, Ward's merging and PCA, which divide vectors into an exact number of clusters.

k-means is written out here, in single precision: a fit calls it hundreds of times, and scikit-learn's seeding and
set-up made that five times as slow.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from topicflow.support.arrays import membership

# Seeding looks at a sample of this many rows, so that its time does not grow with the corpus.
_SEEDING_ROWS = 2500
# A bound on the time of k-means, which normally converges sooner.
_MAX_STEPS = 50
# The fine clusters are only merged afterwards, so they need not converge.
_MAX_FINE_STEPS = 15
# k-means has converged once a step moves at most one row in this many. The last few moves change little.
_ROWS_PER_MOVE = 2000
# With several fine clusters for each one wanted, every true cluster is likely to get a seed.
_FINE_PER_CLUSTER = 3
# When few clusters are wanted, a finer split than that costs little.
_MIN_FINE_CLUSTERS = 60
# Ward's merging takes time for every pair of fine clusters, so their surplus is capped.
_MAX_SURPLUS_CLUSTERS = 400
# A fine cluster needs a few rows for its mean to be steadier than a single row.
_ROWS_PER_FINE_CLUSTER = 4
# Up to this many values, setting up a sparse matrix takes longer than adding them one by one.
_MOST_VALUES_ADDED_DIRECTLY = 20_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def exact_partition(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Split vectors of shape (rows, dimensions) into exactly `count` clusters, and return each row's label.

    k-means first makes a finer split, which Ward's rule merges down to `count`. A last k-means starts from there,
    which avoids most of its poor local optima.
    """
    if count == 1:
        return np.zeros(len(vectors), np.int64)
    return exact_partitions(vectors, [count], seed)[0]


def exact_partitions(vectors: np.ndarray, counts: Sequence[int], seed: int) -> list[np.ndarray]:
    """Return the labels of `exact_partition` for each of several counts. Small counts share their fine split."""
    vectors = vectors.astype(np.float32)
    partitions = []
    for n_fine, sharing in groupby(counts, lambda count: _count_fine_clusters(len(vectors), count)):
        fine_labels = kmeans(vectors, kmeans_plus_plus(vectors, n_fine, seed), _MAX_FINE_STEPS)
        merged = ward_merges(*group_means(vectors, fine_labels), fewest=min(counts))
        for count in sharing:
            merged_means, _ = group_means(vectors, merged[count][fine_labels])
            partitions.append(kmeans(vectors, merged_means))
    return partitions


def _count_fine_clusters(n_rows: int, count: int) -> int:
    """How many clusters to make before merging them down to `count`."""
    wanted = max(_FINE_PER_CLUSTER * count, _MIN_FINE_CLUSTERS)
    allowed = min(n_rows // _ROWS_PER_FINE_CLUSTER, count + _MAX_SURPLUS_CLUSTERS)
    return max(count, min(wanted, allowed))


def kmeans(vectors: np.ndarray, centres: np.ndarray, steps: int = _MAX_STEPS) -> np.ndarray:
    """Run Lloyd's algorithm from `centres`, of shape (clusters, dimensions), and return each row's label.

    No cluster is left empty, even where vectors repeat.
    """
    labels = np.full(len(vectors), -1)
    centres = centres.copy()
    for _ in range(steps):
        # The nearest centre c to a row x is the one with the largest x.c - |c|^2 / 2.
        scores = vectors @ centres.T
        scores -= _squared_lengths(centres) / 2
        previous_labels = labels
        labels = scores.argmax(axis=1)
        if np.count_nonzero(labels != previous_labels) <= len(labels) // _ROWS_PER_MOVE:
            break
        means, sizes = group_means(vectors, labels)
        occupied = np.flatnonzero(sizes)
        centres[occupied] = means[occupied]

    for empty_cluster in np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0):
        largest_cluster = np.bincount(labels).argmax()
        first_member = np.argmax(labels == largest_cluster)
        labels[first_member] = empty_cluster
    return labels


def kmeans_plus_plus(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Choose starting centres, of shape (count, dimensions), by greedy k-means++ on a sample of the rows.

    Each step draws a few rows, favouring those far from every centre, and keeps the one that brings the rest nearest.
    """
    rng = np.random.default_rng(seed)
    sample = vectors[rng.permutation(len(vectors))[: max(_SEEDING_ROWS, 2 * count)]]
    transposed = np.ascontiguousarray(sample.T)
    squares = _squared_lengths(sample)
    n_trials = 2 + int(np.log(count))

    chosen = [0]
    # Each row's squared distance to the nearest centre chosen so far.
    distances = np.maximum(squares + squares[0] - 2 * sample @ sample[0], 0)
    for draws in rng.random((count - 1, n_trials)):
        cumulative = np.cumsum(distances, dtype=np.float64)
        trials = np.minimum(cumulative.searchsorted(draws * cumulative[-1]), len(sample) - 1)
        distances_to_trials = squares + squares[trials, None] - 2 * sample[trials] @ transposed
        distances_if_chosen = np.minimum(np.maximum(distances_to_trials, 0), distances)
        best = distances_if_chosen.sum(axis=1).argmin()
        chosen.append(trials[best])
        distances = distances_if_chosen[best]
    return sample[chosen]


def _squared_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)


def ward_merge(means: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Merge clusters by Ward's rule until `count` remain, and return each cluster's new label, numbered from 0.

    `means` is (clusters, dimensions), and `sizes` gives each cluster's weight.
    """
    return ward_merges(means, sizes, fewest=count)[min(count, len(means))]


def ward_merges(means: np.ndarray, sizes: np.ndarray, fewest: int = 1) -> dict[int, np.ndarray]:
    """Return the labels that `ward_merge` gives for every count, from the number of clusters down to `fewest`."""
    means = means.astype(np.float64)
    sizes = sizes.astype(np.float64)
    n_clusters = len(means)
    labels = np.arange(n_clusters)
    merged = {n_clusters: labels.copy()}
    is_left = np.ones(n_clusters, bool)
    costs = np.array([_ward_costs(means, sizes, is_left, cluster) for cluster in range(n_clusters)])
    for count in range(n_clusters - 1, fewest - 1, -1):
        kept, absorbed = divmod(int(costs.argmin()), n_clusters)
        total = sizes[kept] + sizes[absorbed]
        means[kept] = (means[kept] * sizes[kept] + means[absorbed] * sizes[absorbed]) / total
        sizes[kept] = total
        labels[labels == absorbed] = kept
        is_left[absorbed] = False
        costs[absorbed] = costs[:, absorbed] = np.inf
        costs[kept] = costs[:, kept] = _ward_costs(means, sizes, is_left, kept)
        merged[count] = is_left.cumsum()[labels] - 1
    return merged


def _ward_costs(means: np.ndarray, sizes: np.ndarray, is_left: np.ndarray, cluster: int) -> np.ndarray:
    """How much the squared error would rise if `cluster` were merged with each other; infinite where it cannot be."""
    squared_distances = ((means - means[cluster]) ** 2).sum(axis=1)
    costs = squared_distances * sizes * sizes[cluster] / (sizes + sizes[cluster])
    costs[~is_left] = costs[cluster] = np.inf
    return costs


def group_means(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean vector of each label, of shape (labels, dimensions), and how many rows have each label.

    The means are not scaled to unit length. A label with no rows has a zero mean.
    """
    sizes = np.bincount(labels)
    if vectors.size <= _MOST_VALUES_ADDED_DIRECTLY:
        sums = np.zeros((len(sizes), vectors.shape[1]), vectors.dtype)
        cells = labels[:, None] * vectors.shape[1] + np.arange(vectors.shape[1])
        np.add.at(sums.ravel(), cells.ravel(), vectors.ravel())
    else:
        sums = membership(labels, len(sizes)) @ vectors
    means = sums / np.maximum(sizes, 1)[:, None].astype(vectors.dtype)
    return means, sizes


def principal_components(vectors: np.ndarray, rank: int) -> np.ndarray:
    """Project vectors of shape (rows, dimensions) on at most `rank` principal axes, without centring them."""
    n_rows, n_dimensions = vectors.shape
    if n_dimensions <= rank:
        return vectors
    if n_rows < n_dimensions:
        # The Gram matrix is the smaller one here, and its eigenvectors give the projections directly.
        eigenvalues, eigenvectors = np.linalg.eigh(vectors @ vectors.T)
        return eigenvectors[:, -rank:] * np.sqrt(np.maximum(eigenvalues[-rank:], 0))
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ axes[:, -rank:]


def map_on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item, on as many threads as BLAS is allowed.

    k-means spends much of its time outside matrix products, where BLAS's own threads would idle.
    """
    blas = _blas()
    n_threads = min((library["num_threads"] for library in blas.info()), default=1)
    if n_threads == 1:
        return list(map(function, items))
    with blas.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


@cache
def _blas() -> ThreadpoolController:
    """Find the BLAS libraries once, since that takes as long as a small clustering. NumPy's is loaded by now."""
    return ThreadpoolController().select(user_api="blas")
