"""Choosing the number of topics by cluster stability under resampling (Ben-Hur et al. 2002; Hennig 2007).

Random subsets of the texts are clustered at each candidate count. A good count gives clusters that come back in every
subset (*stability*), and whose texts are alike (*cohesion*). Stability alone would choose a few broad clusters, each of
many subjects, so it leads only in the choice of themes. Only ratios of cohesions are used, which suits any encoder.
`CountRule` weighs the two. A corpus of a few plain subjects, on which the subsets all but agree, gets that clear-cut
count instead, and one whose texts all share their words and have no stable division gets one topic.
`benchmarks/count.py` tests the constants on nine labelled corpora, leaving each out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import sparse

from topicflow.models.clustering.neighbours import graph_of, nearest, neighbours_for, smoothed
from topicflow.models.clustering.partition import (
    group_means,
    kmeans,
    kmeans_plus_plus,
    map_on_cores,
    principal_components,
    ward_merges,
)
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf
from topicflow.support.arrays import best_f1, membership

# The level that the evidence chooses, and the one on either side of it.
LevelName = Literal["auto", "coarser", "finer"]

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
# Neighbouring levels differ by at least this factor, or they would be the same level.
_LEVEL_RATIO = 4 / 3
# A level that costs more than this many times the lowest is far worse than it.
_COMPARABLE_COST = 2
# There are at most this many themes for the root of the number of topics, so that they can be taken in at a glance.
_THEMES_PER_ROOT = 2

# Corpora of a few plain subjects.

# At this stability the resamples all but agree.
_CLEAR_CUT_STABILITY = 0.98
# One cluster too many or too few still leaves this much. Below it, no count between candidates is tried.
_NEARLY_CLEAR_CUT_STABILITY = 0.85
# Clusters of structureless texts reach about 0.35, because the resamples share texts.
_CHANCE_STABILITY = 0.45
# The mean TF-IDF cosine of texts on one narrow subject, such as one request to a bank, is 0.1 or more. That of a whole
# field, such as banking or sport, is about 0.04.
_ONE_SUBJECT_WORDING = 0.1
# A whole corpus needs this much to be one topic: a few dozen texts have a small vocabulary, which raises the cosine.
_ONE_TOPIC_WORDING = 0.25
# Cohesion is about 0 for a random division, and may fall below it.
_MIN_COHESION = 1e-3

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
# Cohesion varies little between resamples, so it is measured on this many.
_COHESION_RESAMPLES = 4


@dataclass(frozen=True)
class Level:
    """A candidate number of clusters, and the evidence for it."""

    count: int
    # The mean adjusted Rand index between the resamples' partitions.
    stability: float
    # The mean cosine between a row and the others of its cluster. The vectors are centred, so chance gives 0.
    cohesion: float


@dataclass(frozen=True)
class CountRule:
    """The cost of a level, and the count that the costs of all levels point to."""

    # How much cohesion lowers the cost. A higher power gives more clusters.
    cohesion_power: float
    # How much each further cluster to read raises it.
    count_power: float
    # Without a base cost, two clusters that always come back would beat twenty that nearly always do.
    base_cost: float = 0.1
    # A level weighs its cost to the power of minus this: one that costs 10% more than another weighs half as much.
    sharpness: float = 7

    def cost(self, level: Level) -> float:
        """A level's instability, raised by its count and lowered by its cohesion. Lower is better."""
        instability = 1 - level.stability + self.base_cost
        cohesion = max(level.cohesion, _MIN_COHESION)
        return instability * level.count**self.count_power / cohesion**self.cohesion_power

    def choose(self, levels: Sequence[Level]) -> int:
        """Return the geometric mean of the levels' counts, weighted towards the lowest costs.

        Costs are often flat, or low in two places, so the very lowest would jump from one seed to the next.
        """
        costs = np.array([self.cost(level) for level in levels])
        weights = (costs.min() / costs) ** self.sharpness
        return round(np.exp(np.average(np.log([level.count for level in levels]), weights=weights)))


TOPIC_RULE = CountRule(cohesion_power=3, count_power=0.65)
# Themes are the broad division that comes back best, however varied each of its parts is.
THEME_RULE = CountRule(cohesion_power=1, count_power=0.2, sharpness=10)


@dataclass(frozen=True)
class CountChoice:
    """The levels that were measured, coarsest first, and the count of each named level."""

    levels: list[Level]
    counts: dict[LevelName, int]

    def rows(self, used: LevelName) -> list[dict]:
        """Return a row for each level, as models and projects store them. Costs are relative to the lowest."""
        lowest_cost = min(map(TOPIC_RULE.cost, self.levels))
        return [
            {
                "topics": level.count,
                "stability": round(level.stability, 4),
                "cohesion": round(level.cohesion, 4),
                "cost": round(TOPIC_RULE.cost(level) / lowest_cost, 4),
                "chosen": level.count == self.counts[used],
                "alternative": used == "auto" and self._is_worth_offering(level, lowest_cost),
            }
            for level in self.levels
        ]

    def _is_worth_offering(self, level: Level, lowest_cost: float) -> bool:
        """Tell whether a level is a step from the default, and is more than an arbitrary cut or merger of topics."""
        if level.count == self.counts["auto"] or level.stability < _CHANCE_STABILITY:
            return False
        if level.count == self.counts["finer"]:
            return TOPIC_RULE.cost(level) <= _COMPARABLE_COST * lowest_cost
        return level.count == self.counts["coarser"]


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


def estimate_topic_count(features: Features, seed: int, level: LevelName = "auto") -> int:
    """Estimate the number of topics at a level, from resamples of the texts."""
    if len(features) < _MIN_TEXTS:
        return 1
    choice, _ = choose_topic_count(features, search_neighbours(features), seed)
    return choice.counts[level]


def search_neighbours(features: Features, n_links: int = _USUAL_LINKS) -> np.ndarray:
    """List each text's nearest texts, nearest first. The result depends on neither the count nor the clustering."""
    neighbours, _ = nearest(clustering_vectors(features), _CANDIDATES_PER_LINK * max(n_links, _USUAL_LINKS))
    return neighbours


def choose_topic_count(features: Features, neighbours: np.ndarray, seed: int) -> tuple[CountChoice, list[Resample]]:
    """Choose the number of topics at each level, and return the choice with the resamples that it rests on."""
    candidates = candidate_counts(len(features))
    vectors = clustering_vectors(features)
    resamples = resample(vectors, neighbours, max(candidates), seed)
    measure = partial(measure_level, vectors, resamples)
    levels = map_on_cores(measure, candidates)

    count = TOPIC_RULE.choose(levels)
    # Clear-cut clusters may number between two candidates.
    best = min(levels, key=TOPIC_RULE.cost)
    beside = _counts_beside(best.count, candidates) if best.stability >= _NEARLY_CLEAR_CUT_STABILITY else []
    clear_cut = _best_clear_cut([*levels, *map_on_cores(measure, beside)])
    if _is_one_subject(features, levels):
        count = 1
    elif clear_cut and _has_plain_subjects(features, resamples[0].partition(clear_cut.count), count):
        count = clear_cut.count

    finer = [level for level in levels if level.count >= _LEVEL_RATIO * count]
    counts: dict[LevelName, int] = {
        "coarser": min(theme_count(levels, count), count),
        "auto": count,
        "finer": TOPIC_RULE.choose(finer) if finer else max(candidates),
    }
    levels += map_on_cores(measure, set(counts.values()) - set(candidates))
    return CountChoice(sorted(levels, key=lambda level: level.count), counts), resamples


def most_themes(n_topics: int) -> int:
    """The most themes that this many topics may have."""
    return max(2, int(min(n_topics / _LEVEL_RATIO, _THEMES_PER_ROOT * np.sqrt(n_topics))))


def theme_count(levels: Sequence[Level], n_topics: int) -> int:
    """Choose the number of themes for this many topics."""
    return THEME_RULE.choose([level for level in levels if level.count <= most_themes(n_topics)])


def _is_one_subject(features: Features, levels: Sequence[Level]) -> bool:
    """Tell whether no division of the texts comes back, and they all use the same words."""
    if max(level.stability for level in levels) >= _CHANCE_STABILITY:
        return False
    return _shared_wording(features, np.zeros(len(features), np.int64)) >= _ONE_TOPIC_WORDING


def _best_clear_cut(levels: Sequence[Level]) -> Level | None:
    """Return the best level on which the resamples all but agree, unless another level is far better."""
    highest_cost = _COMPARABLE_COST * min(map(TOPIC_RULE.cost, levels))
    clear_cut = [level for level in levels if level.stability >= _CLEAR_CUT_STABILITY]
    best = min(clear_cut, key=TOPIC_RULE.cost, default=None)
    return best if best and TOPIC_RULE.cost(best) <= highest_cost else None


def _has_plain_subjects(features: Features, labels: np.ndarray, usual_count: int) -> bool:
    """Tell whether clear-cut clusters, `labels`, are each one subject, and so need no further division.

    Two languages or two fields are clear-cut too. But finer levels then draw the usual count far above theirs, and the
    texts of each share few words.
    """
    is_near_usual = usual_count <= _LEVEL_RATIO * (labels.max() + 1)
    return is_near_usual or _shared_wording(features, labels) >= _ONE_SUBJECT_WORDING


def _shared_wording(features: Features, labels: np.ndarray) -> float:
    """The cohesion of clusters by the TF-IDF of their texts, whose scale depends on no encoder."""
    return _cohesion(tfidf(features.counts, inverse_document_frequency(features.counts)), labels)


def candidate_counts(n_rows: int) -> list[int]:
    """List the counts to try for this many rows, from 2 upwards."""
    most = max(2, min(_MAX_COUNT, n_rows // _MIN_MEAN_SIZE, 2 * np.sqrt(n_rows)))
    steps = np.arange(_STEPS_PER_DOUBLING, _STEPS_PER_DOUBLING * np.log2(most) + 1)
    counts = {round(2 ** (step / _STEPS_PER_DOUBLING)) for step in steps}
    return sorted(count for count in counts if count <= most)


def measure_level(vectors: np.ndarray, resamples: Sequence[Resample], count: int) -> Level:
    """Divide each resample of `vectors` into `count` clusters, and measure the results."""
    partitions = [each.partition(count) for each in resamples]
    cohesion = np.mean([_cohesion(vectors, labels) for labels in partitions[:_COHESION_RESAMPLES]])
    return Level(count, mean_agreement(partitions), float(cohesion))


def _cohesion(vectors: np.ndarray | sparse.csr_matrix, labels: np.ndarray) -> float:
    """The mean over the rows of each one's mean dot product with the other rows of its cluster."""
    sizes = np.bincount(labels)
    members = membership(labels, len(sizes))
    between_distinct_rows = _squared_lengths(members @ vectors) - members @ _squared_lengths(vectors)
    return float(np.sum(between_distinct_rows / np.maximum(sizes - 1, 1)) / len(labels))


def _squared_lengths(vectors: np.ndarray | sparse.csr_matrix) -> np.ndarray:
    if isinstance(vectors, np.ndarray):
        return np.einsum("ij,ij->i", vectors, vectors)
    return np.asarray(vectors.power(2).sum(axis=1)).ravel()


def _counts_beside(count: int, candidates: Sequence[int]) -> list[int]:
    """List the few counts on either side of `count` that are not candidates."""
    reach = min(count // _STEPS_PER_DOUBLING, 3)
    nearby = range(count - reach, min(count + reach, max(candidates)) + 1)
    return [other for other in nearby if other not in candidates]


def clustering_vectors(features: Features) -> np.ndarray:
    """Return the vectors on which levels are measured, of shape (texts, dimensions)."""
    return features.blend(_LSA_RANK, _LSA_WEIGHT)


def resample(
    vectors: np.ndarray, neighbours: np.ndarray, max_count: int, seed: int, *, few: bool = False
) -> list[Resample]:
    """Draw random subsets of the rows, each ready to be divided into up to `max_count` clusters.

    `neighbours` lists each row's nearest. A `few` subsets are enough to say how stable some clusters are, or to choose
    among a few broad levels, but not to choose the number of topics.
    """
    vectors = principal_components(vectors, _RANK).astype(np.float32)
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
    merged = ward_merges(*group_means(subset, fine_labels))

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
            indices.append(adjusted_rand_index(labels, partitions[position - step]))
    return float(np.mean(indices))


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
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
