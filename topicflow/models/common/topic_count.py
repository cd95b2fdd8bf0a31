"""Choosing the number of topics by cluster stability under resampling (Ben-Hur et al. 2002; Hennig 2007).

Random subsets of the texts are clustered at each candidate count. The chosen count has the least disagreement between
the subsets, relative to the entropy of its clusters. The constants are chosen on nine labelled corpora by
`benchmarks/count.py`, which also leaves each out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import entr

from topicflow.models.clustering.neighbours import graph_of, nearest, neighbours_for, smoothed
from topicflow.models.clustering.partition import (
    group_means,
    kmeans,
    kmeans_plus_plus,
    map_on_cores,
    principal_components,
    ward_merges,
)
from topicflow.models.common.features import Features
from topicflow.support.arrays import best_f1

# The vectors and their neighbours.

# The LSA axes that are used. The number is fixed, because the usual rule for it needs the count.
_LSA_RANK = 50
# The weight of those axes beside the embedding, whose weight is 1. It is the middle of what suits any corpus.
_LSA_WEIGHT = 0.3
# Every graph of a fit takes its links from the nearest texts of one search, which finds this many for each link.
_CANDIDATES_PER_LINK = 4
# The links that a text usually has.
_USUAL_LINKS = 10

# The candidate counts.

# Fewer texts than this are one topic.
_MIN_TEXTS = 5
# Candidate counts are about 15% apart: five to each doubling.
_STEPS_PER_DOUBLING = 5
# More topics than this are too many to read. Subtopics give finer detail, and so does an exact count.
_MAX_COUNT = 128
# A cluster of one or two texts is not a topic.
_MIN_MEAN_SIZE = 3
# At this stability the resamples all but agree, so other resamples would not move the cost.
_CLEAR_CUT_STABILITY = 0.98
# Another level is worth a mention if its count is this many times as large or as small as the chosen one.
_ALTERNATIVE_RATIO = 1.75

# The resamples.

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
# The fine clusters are only merged afterwards, so they need not converge.
_FINE_STEPS = 10
# Merged clusters are nearly right already, and a few steps of k-means move their borders.
_POLISHING_STEPS = 4
# Each partition is compared with this many others. Comparing every pair would add little.
_COMPARISONS = 3


@dataclass(frozen=True)
class Level:
    """A candidate number of clusters, and its stability."""

    count: int
    # The mean adjusted Rand index between the resamples' partitions.
    stability: float
    # The mean entropy of the clusters' sizes, in nats: how much a row's cluster tells about it.
    entropy: float
    # The number of rows for each cluster.
    mean_size: float


@dataclass(frozen=True)
class CountRule:
    """The cost function by which a level is chosen."""

    # Without a base cost, two clusters that always come back would beat twenty that nearly always do.
    base_cost: float = 0.1
    # The cost of clusters of one row. Tiny clusters come back easily, since they are only rows and their neighbours.
    size_cost: float = 2.0
    # How much entropy lowers the cost. A higher power gives more topics.
    entropy_power: float = 0.5
    # Costs this close to the lowest are tied with it, since other resamples would move them as much.
    tolerance: float = 1.2

    def cost(self, level: Level) -> float:
        """A level's instability, divided by a power of its entropy. Lower is better."""
        instability = 1 - level.stability + self.base_cost + self.size_cost / level.mean_size
        return instability / max(level.entropy, 1e-9) ** self.entropy_power

    def choose(self, levels: Sequence[Level]) -> Level:
        """Return the middle one of the levels that tie for the lowest cost. They are given coarsest first.

        The very lowest would jump along a flat stretch from one seed to the next, unless it is clear-cut.
        """
        best = min(levels, key=self.cost)
        if best.stability >= _CLEAR_CUT_STABILITY:
            return best
        tied = [level for level in levels if self.cost(level) <= self.tolerance * self.cost(best)]
        return tied[len(tied) // 2]


RULE = CountRule()


@dataclass(frozen=True)
class CountChoice:
    """The levels that were tried, coarsest first, the chosen one, and any other that is nearly as good."""

    levels: list[Level]
    chosen: Level
    alternative: Level | None

    def rows(self) -> list[dict]:
        """Return a row for each level, as models and projects store them."""
        return [
            {
                "topics": level.count,
                "stability": round(level.stability, 4),
                "cost": round(RULE.cost(level), 4),
                "chosen": level == self.chosen,
                "alternative": level == self.alternative,
            }
            for level in self.levels
        ]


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


def estimate_topic_count(features: Features, seed: int) -> int:
    """Estimate the number of topics as the most stable count in resamples of the texts."""
    if len(features) < _MIN_TEXTS:
        return 1
    choice, _ = choose_topic_count(features, search_neighbours(features), seed)
    return choice.chosen.count


def search_neighbours(features: Features, n_links: int = _USUAL_LINKS) -> np.ndarray:
    """List each text's nearest texts, nearest first. The result depends on neither the count nor the clustering."""
    neighbours, _ = nearest(features.blend(_LSA_RANK, _LSA_WEIGHT), _CANDIDATES_PER_LINK * max(n_links, _USUAL_LINKS))
    return neighbours


def choose_topic_count(features: Features, neighbours: np.ndarray, seed: int) -> tuple[CountChoice, list[Resample]]:
    """Choose the number of topics, and return the choice with the resamples that it rests on."""
    counts = candidate_counts(len(features))
    resamples = resample_texts(features, neighbours, max(counts), seed)
    return _choose_level(resamples, counts), resamples


def candidate_counts(n_rows: int) -> list[int]:
    """List the counts to try for this many rows, from 2 upwards."""
    most = max(2, min(_MAX_COUNT, n_rows // _MIN_MEAN_SIZE, 2 * np.sqrt(n_rows)))
    steps = np.arange(_STEPS_PER_DOUBLING, _STEPS_PER_DOUBLING * np.log2(most) + 1)
    counts = {round(2 ** (step / _STEPS_PER_DOUBLING)) for step in steps}
    return sorted(count for count in counts if count <= most)


def _choose_level(resamples: Sequence[Resample], counts: Sequence[int]) -> CountChoice:
    """Measure each of the candidate `counts`, and choose among them."""
    measure = partial(measure_level, resamples)
    levels = map_on_cores(measure, counts)
    chosen = RULE.choose(levels)

    # Clear-cut clusters may number between two candidates, and that count is then plainly better than either.
    between = map_on_cores(measure, _counts_beside(chosen.count, counts))
    best = min([chosen, *between], key=RULE.cost)
    is_plainly_better = best.stability >= _CLEAR_CUT_STABILITY or RULE.tolerance * RULE.cost(best) < RULE.cost(chosen)
    if best is not chosen and is_plainly_better:
        chosen = best
        levels = sorted([*levels, best], key=lambda level: level.count)
    return CountChoice(levels, chosen, _alternative(levels, chosen))


def measure_level(resamples: Sequence[Resample], count: int) -> Level:
    """Divide each resample into `count` clusters, and compare the results."""
    partitions = [resample.partition(count) for resample in resamples]
    mean_entropy = np.mean([entr(np.bincount(labels) / len(labels)).sum() for labels in partitions])
    return Level(count, mean_agreement(partitions), float(mean_entropy), len(partitions[0]) / count)


def _counts_beside(count: int, candidates: Sequence[int]) -> list[int]:
    """List the few counts on either side of `count` that are not candidates."""
    reach = min(count // _STEPS_PER_DOUBLING, 3)
    nearby = range(count - reach, min(count + reach, max(candidates)) + 1)
    return [other for other in nearby if other not in candidates]


def _alternative(levels: Sequence[Level], chosen: Level) -> Level | None:
    """Return the best level that is far from the chosen one, ties with it, and better than those beside it."""
    costs = [RULE.cost(level) for level in levels]
    good = []
    for position, level in enumerate(levels):
        is_far = max(level.count / chosen.count, chosen.count / level.count) >= _ALTERNATIVE_RATIO
        is_local_best = costs[position] == min(costs[max(position - 1, 0) : position + 2])
        if is_far and is_local_best and costs[position] <= RULE.tolerance * min(costs):
            good.append(level)
    return min(good, key=RULE.cost, default=None)


def resample_texts(
    features: Features, neighbours: np.ndarray, max_count: int, seed: int, *, few: bool = False
) -> list[Resample]:
    """Draw random subsets of the texts, each ready to be divided into up to `max_count` clusters.

    `neighbours` is from `search_neighbours`. A `few` subsets are enough to say how stable some clusters are, but not
    to choose their number.
    """
    vectors = principal_components(features.blend(_LSA_RANK, _LSA_WEIGHT), _RANK).astype(np.float32)
    n_resamples = _MIN_RESAMPLES if few else int(np.clip(_ROWS_IN_ALL // len(vectors), _MIN_RESAMPLES, _MAX_RESAMPLES))
    generators = np.random.default_rng(seed).spawn(n_resamples)
    return map_on_cores(partial(_draw_resample, vectors, neighbours, max_count), generators)


def _draw_resample(vectors: np.ndarray, neighbours: np.ndarray, max_count: int, rng: np.random.Generator) -> Resample:
    """Draw one subset, cluster it finely, and record Ward's merges of those clusters."""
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
