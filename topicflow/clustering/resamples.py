"""Clustering random subsets of some vectors, to see which clusters come back (Ben-Hur et al. 2002; Hennig 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from topicflow.arrays import best_f1
from topicflow.clustering.neighbours import graph_of, neighbours_for, smoothed
from topicflow.clustering.partition import group_means, kmeans, kmeans_plus_plus, principal, ward_merges
from topicflow.clustering.threads import map_on_cores

# A resample leaves out enough rows to break up clusters that formed by chance.
RESAMPLE_SHARE = 0.6
# Each row of a resample is linked to this many others in it.
_RESAMPLE_NEIGHBOURS = 8
# A small corpus is noisier and quicker to cluster, so it gets more resamples: enough to see this many rows in all.
_ROWS_IN_ALL = 24_000
# Fewer resamples leave the count to chance, and more only take longer.
_MIN_RESAMPLES = 8
_MAX_RESAMPLES = 24
# The principal axes that are kept, for speed.
_RANK = 128
# Rounds of averaging with neighbours. A few draw each cluster together; many would merge the clusters.
_SMOOTHING_STEPS = 4
# There are this many fine clusters for each of the most that are asked for, so that every true one gets a seed.
_FINE_PER_CLUSTER = 1.5
# When few clusters are asked for, this many fine ones cost little.
_MIN_FINE_CLUSTERS = 60
# A fine cluster needs a few rows for its mean to be steadier than a single row.
_ROWS_PER_FINE_CLUSTER = 4
# The fine clusters are only merged afterwards, so they need not settle.
_FINE_STEPS = 10
# Merged clusters are nearly right already, and a few steps of k-means move their borders.
_POLISHING_STEPS = 4
# Each partition is compared with this many others. Comparing every pair would add little.
_COMPARISONS = 3


@dataclass(frozen=True)
class Resample:
    """A random subset of the rows, clustered finely and merged by Ward's rule, so that any count is quick to make."""

    # The subset's vectors, smoothed along its own neighbour graph.
    vectors: np.ndarray
    # Shape (all rows, rows of the subset). A row that was left out stands amid its neighbours in the subset.
    placement: sparse.csr_matrix
    # The fine cluster of each row of the subset.
    fine_labels: np.ndarray
    # For each count, the cluster that each fine cluster is merged into.
    merged: dict[int, np.ndarray]

    def partition(self, count: int) -> np.ndarray:
        """Divide the subset into `count` clusters, and return a label for every row, in the subset or not."""
        centres, _ = group_means(self.vectors, self.merged[count][self.fine_labels])
        centres, _ = group_means(self.vectors, kmeans(self.vectors, centres, _POLISHING_STEPS))
        closeness = self.vectors @ centres.T - (centres**2).sum(axis=1) / 2
        return (self.placement @ closeness).argmax(axis=1)


def draw_resamples(
    vectors: np.ndarray, neighbours: np.ndarray, max_count: int, seed: int, *, few: bool = False
) -> list[Resample]:
    """Draw resamples that can each be divided into up to `max_count` clusters, each with a seed of its own.

    `vectors` is (rows, dimensions), and `neighbours` lists each row's nearest rows, nearest first. A `few` are
    enough to say how stable some clusters are, but not to choose their number.
    """
    reduced = principal(vectors, _RANK).astype(np.float32)
    n_resamples = _MIN_RESAMPLES if few else int(np.clip(_ROWS_IN_ALL // len(vectors), _MIN_RESAMPLES, _MAX_RESAMPLES))
    generators = np.random.default_rng(seed).spawn(n_resamples)
    return map_on_cores(partial(_draw_resample, reduced, neighbours, max_count), generators)


def _draw_resample(vectors: np.ndarray, neighbours: np.ndarray, max_count: int, rng: np.random.Generator) -> Resample:
    size = max(round(len(vectors) * RESAMPLE_SHARE), max_count)
    kept = np.sort(rng.permutation(len(vectors))[:size])
    links = _links_into(kept, neighbours)
    subset = smoothed(vectors[kept], graph_of(links[kept]), _SMOOTHING_STEPS).astype(np.float32)

    wanted = max(int(_FINE_PER_CLUSTER * max_count), min(_MIN_FINE_CLUSTERS, size // _ROWS_PER_FINE_CLUSTER))
    seeds = kmeans_plus_plus(subset, min(wanted, size), int(rng.integers(2**31)))
    fine_labels = kmeans(subset, seeds, _FINE_STEPS)
    merged = {}
    for labels in ward_merges(*group_means(subset, fine_labels)):
        merged[int(labels.max()) + 1] = labels

    links[kept] = np.arange(size)[:, None]
    weights = np.full(links.size, 1 / links.shape[1], np.float32)
    row_starts = np.arange(len(links) + 1) * links.shape[1]
    placement = sparse.csr_matrix((weights, links.ravel(), row_starts), shape=(len(links), size))
    placement.sum_duplicates()
    return Resample(subset, placement, fine_labels, merged)


def _links_into(kept: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return each row's nearest neighbours among the `kept` rows, as positions in `kept`."""
    position = np.full(len(neighbours), -1)
    position[kept] = np.arange(len(kept))
    candidates = position[neighbours]
    n_links = neighbours_for(round(len(kept) * RESAMPLE_SHARE**2), _RESAMPLE_NEIGHBOURS)
    kept_first = np.argsort(candidates < 0, axis=1, kind="stable")[:, :n_links]
    links = np.take_along_axis(candidates, kept_first, axis=1)
    # Rarely, too few of a row's neighbours are kept. The nearest one then fills the gaps.
    return np.where(links < 0, np.maximum(links[:, :1], 0), links)


def mean_agreement(partitions: Sequence[np.ndarray]) -> float:
    """The mean adjusted Rand index between partitions of the same rows: 1 if they are equal, and 0 by chance."""
    indices = []
    for position, labels in enumerate(partitions):
        for step in range(1, _COMPARISONS + 1):
            indices.append(_adjusted_rand_index(labels, partitions[position - step]))
    return float(np.mean(indices))


def _adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """scikit-learn's `adjusted_rand_score`, without the checks that would take most of a fit's time."""
    together_in_both = _count_pairs(np.bincount(first * (second.max() + 1) + second))
    together_in_first = _count_pairs(np.bincount(first))
    together_in_second = _count_pairs(np.bincount(second))
    by_chance = together_in_first * together_in_second / _count_pairs(np.array([len(first)]))
    at_most = (together_in_first + together_in_second) / 2
    if at_most == by_chance:
        return 1.0
    return (together_in_both - by_chance) / (at_most - by_chance)


def _count_pairs(sizes: np.ndarray) -> float:
    return float(sizes @ (sizes - 1)) / 2


def cluster_stability(labels: np.ndarray, n_clusters: int, partitions: Sequence[np.ndarray]) -> np.ndarray:
    """Each cluster's F1 with its best match in other partitions, averaged over them, of shape (n_clusters,)."""
    return np.mean([best_f1(labels, other, n_clusters) for other in partitions], axis=0)
