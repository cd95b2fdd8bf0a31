"""The search for the largest number of topics that repeated factorisations agree on."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from topicflow.arrays import largest
from topicflow.models.senmfk.stability import Trial, try_count
from topicflow.notices import notify

# Above the expected count, the search stops after this many unstable counts in a row. That bounds its cost.
_PATIENCE = 3
# Each count is about a seventh more than the last, so small counts are all tried and large ones thinly.
_GRID_RATIO = 8 / 7
# More steps of that ratio than any count needs.
_GRID_STEPS = 100
# The counts at this many of the largest gaps between singular values are tried too, since the grid may skip them.
_SPECTRAL_GAPS = 3
# A singular value below this share of the largest is noise, and can carry no topic.
_NEGLIGIBLE_SHARE = 1e-3


def search_counts(
    matrix: sparse.csr_matrix, expected: int, *, max_topics: int, n_runs: int, least_stability: float, seed: int
) -> list[Trial]:
    """Try rising numbers of topics on a matrix of shape (rows, terms), from a quarter of the `expected` one."""
    singular_values = _singular_values(matrix, max_topics + 1)
    highest = min(max_topics, len(singular_values))
    grid = {min(highest, round(2 * _GRID_RATIO**step)) for step in range(_GRID_STEPS)}
    at_gaps = _counts_at_gaps(singular_values)
    # Two or three topics are stable in most corpora, and say little of one that has twenty.
    lowest = min(expected / 4, max(grid))

    trials = []
    unstable_in_a_row = 0
    for count in sorted(grid | at_gaps):
        # Too few topics are unstable as well, since they can be joined in many ways, so never stop below `expected`.
        has_given_up = unstable_in_a_row >= _PATIENCE and count > expected
        if count < lowest or (has_given_up and count not in at_gaps):
            continue
        trial = try_count(matrix, count, n_runs, seed)
        trials.append(trial)
        if trial.stability >= least_stability:
            unstable_in_a_row = 0
        else:
            unstable_in_a_row += 1
    return trials


def choose_trial(trials: list[Trial], expected: int, *, max_topics: int, least_stability: float) -> Trial:
    """Choose the largest stable count or, if none is stable, the one nearest to `expected`."""
    stable = [trial for trial in trials if trial.reported_stability >= least_stability]
    if not stable:
        # Among unstable counts the smallest score best, so stability then says nothing.
        notify("senmfk found no count stable, and keeps the one nearest to what nmf would choose.")
        return min(trials, key=lambda trial: abs(trial.count - expected))
    chosen = max(stable, key=lambda trial: trial.count)
    if chosen.count == max_topics:
        notify(f"senmfk is stable at its limit of {max_topics} topics. model.options.max_topics allows more.")
    return chosen


def _singular_values(matrix: sparse.csr_matrix, most: int) -> np.ndarray:
    """Return at most `most` singular values, largest first, without the negligible ones."""
    _, values, _ = randomized_svd(matrix, min(most, *matrix.shape), random_state=0)
    return values[values > _NEGLIGIBLE_SHARE * values[0]]


def _counts_at_gaps(singular_values: np.ndarray) -> set[int]:
    """Return the counts, of two or more, after which the singular values drop most."""
    # The first ratio is that of the second value to the third, which stands for two topics.
    ratios = singular_values[1:-1] / singular_values[2:]
    return {int(position) + 2 for position in largest(ratios, _SPECTRAL_GAPS)}
