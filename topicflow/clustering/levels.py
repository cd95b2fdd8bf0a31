"""Choosing a number of clusters: the level of detail that tells the most, for the least disagreement between resamples.

The constants are chosen on nine labelled corpora by `benchmarks/count.py`, which also leaves each out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import entr

from topicflow.clustering.resamples import Resample, mean_agreement
from topicflow.clustering.threads import map_on_cores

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


@dataclass(frozen=True)
class Level:
    """A candidate number of clusters, and how the resamples came out at it."""

    count: int
    # The mean adjusted Rand index between the resamples' partitions.
    stability: float
    # The mean entropy of the clusters' sizes, in nats: how much a row's cluster tells about it.
    entropy: float
    # The number of rows for each cluster.
    mean_size: float


@dataclass(frozen=True)
class CountRule:
    """How levels are weighed against each other."""

    # Without a base cost, two clusters that always come back would beat twenty that nearly always do.
    base_cost: float = 0.1
    # The cost of clusters of one row. Tiny clusters come back easily, since they are only rows and their neighbours.
    size_cost: float = 2.0
    # How much entropy lowers the cost. A higher power gives more topics.
    entropy_power: float = 0.5
    # Costs this close to the lowest are tied with it, since other resamples would move them as much.
    tolerance: float = 1.2

    def cost(self, level: Level) -> float:
        """A level's instability, for what it tells. Lower is better."""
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


def candidate_counts(n_rows: int) -> list[int]:
    """List the counts to try for this many rows, from 2 upwards."""
    most = max(2, min(_MAX_COUNT, n_rows // _MIN_MEAN_SIZE, 2 * np.sqrt(n_rows)))
    steps = np.arange(_STEPS_PER_DOUBLING, _STEPS_PER_DOUBLING * np.log2(most) + 1)
    counts = {round(2 ** (step / _STEPS_PER_DOUBLING)) for step in steps}
    return sorted(count for count in counts if count <= most)


def measure_level(resamples: Sequence[Resample], count: int) -> Level:
    """Divide each resample into `count` clusters, and compare the results."""
    partitions = [resample.partition(count) for resample in resamples]
    mean_entropy = np.mean([entr(np.bincount(labels) / len(labels)).sum() for labels in partitions])
    return Level(count, mean_agreement(partitions), float(mean_entropy), len(partitions[0]) / count)


def choose_level(resamples: Sequence[Resample], counts: Sequence[int]) -> CountChoice:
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
