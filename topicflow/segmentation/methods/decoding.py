"""Dynamic programming for the cheapest segmentation within the user's limits. Every method ends with this step.

The token ceiling and the search's length limit are both held in one array, `earliest_starts`, of shape (units + 1,):
a segment that ends before unit `end` may start no earlier than `earliest_starts[end]`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicflow.segmentation.methods.protocol import Cuts, Limits

# `cost(first, end)` returns the cost of each segment [start, end) for start in first..end-1: shape (end - first,).
SegmentCost = Callable[[int, int], np.ndarray]

# Segments are searched up to this many units, which keeps the time linear. Longer ones come from joining.
_MAX_SEARCH_UNITS = 400

# With a given number of segments, the search also covers this multiple of their mean length, so they can be uneven.
_MAX_MULTIPLE_OF_MEAN = 4

# The cost of a segment under the minimum length: above any real cost, yet finite so that other limits can outrank it.
_TOO_SHORT_COST = 1e6

# A penalty per segment that outweighs even the cost above, and so gives the fewest segments possible.
_PROHIBITIVE_PENALTY = 1e3 * _TOO_SHORT_COST

# The exact search fills a table of units by segments, at 12 bytes a cell. A larger problem is solved approximately.
_EXACT_SEARCH_CELLS = 20_000_000

# Each bisection step costs a pass over the document, and leaves fewer cuts to be added greedily.
_BISECTION_STEPS = 14


@dataclass(frozen=True, order=True)
class _Split:
    """A possible cut inside a segment. Splits sort cheapest first."""

    added_cost: float
    cut: int


def best_cuts(cost: SegmentCost, tokens: np.ndarray, penalty: float, limits: Limits) -> list[int]:
    """Find the boundaries that minimise the segments' total cost, within the limits.

    Each segment costs `penalty` more, unless `limits.segments` fixes their number. `tokens` has shape (units,).
    """
    n_units = len(tokens)
    earliest_starts = _earliest_starts(tokens, limits.max_tokens)
    cost_with_minimum = _penalise_short_segments(cost, limits.min_units)
    if limits.segments is None:
        cuts = _cuts_for_penalty(cost_with_minimum, _limit_length(earliest_starts, _MAX_SEARCH_UNITS), penalty)
        if n_units > _MAX_SEARCH_UNITS:
            return _join_long_segments(cuts, cost, earliest_starts, penalty)
        return cuts

    n_segments = max(limits.segments, _fewest_segments(earliest_starts))
    n_segments = min(n_segments, n_units)
    max_length = max(_MAX_SEARCH_UNITS, _MAX_MULTIPLE_OF_MEAN * n_units // n_segments)
    return _cuts_for_count(cost_with_minimum, _limit_length(earliest_starts, max_length), n_segments)


def cuts_by_margin(margins: np.ndarray, tokens: np.ndarray, limits: Limits) -> Cuts:
    """Choose cuts within the limits from a score for each gap, for methods that score gaps one by one.

    `margins[i]` is positive where the method would cut before unit i, and is read as log-odds for the confidence.
    Both arrays have shape (units,).
    """
    rewards = np.concatenate([[0], margins[1:]])

    def cost(first: int, end: int) -> np.ndarray:
        return -rewards[first:end]

    boundaries = best_cuts(cost, tokens, 0.0, limits)
    confidences = 1 / (1 + np.exp(-rewards[boundaries]))
    return Cuts(boundaries, confidences.tolist())


def _earliest_starts(tokens: np.ndarray, max_tokens: int | None) -> np.ndarray:
    """For each end, find the first start that keeps a segment under the ceiling. One unit is always allowed."""
    tokens_before = np.concatenate([[0], np.cumsum(tokens)])
    if max_tokens is None:
        return np.zeros(len(tokens_before), np.int64)
    under_ceiling = np.searchsorted(tokens_before, tokens_before - max_tokens)
    one_unit_back = np.maximum(np.arange(len(tokens_before)) - 1, 0)
    return np.minimum(under_ceiling, one_unit_back)


def _limit_length(earliest_starts: np.ndarray, max_length: int) -> np.ndarray:
    """Move the earliest starts forward, so that no segment has more than `max_length` units."""
    ends = np.arange(len(earliest_starts))
    return np.maximum(earliest_starts, ends - max_length)


def _fewest_segments(earliest_starts: np.ndarray) -> int:
    """Count the segments needed when each is as long as it may be."""
    count = 0
    end = len(earliest_starts) - 1
    while end > 0:
        count += 1
        end = earliest_starts[end]
    return count


def _penalise_short_segments(cost: SegmentCost, min_units: int) -> SegmentCost:
    """Wrap a cost so that segments under `min_units` are a last resort."""
    if min_units == 1:
        return cost

    def cost_with_minimum(first: int, end: int) -> np.ndarray:
        lengths = end - np.arange(first, end)
        return cost(first, end) + np.where(lengths < min_units, _TOO_SHORT_COST, 0.0)

    return cost_with_minimum


def _cost_of_segment(cost: SegmentCost, start: int, end: int) -> float:
    return float(cost(start, end)[0])


def _cuts_for_penalty(cost: SegmentCost, earliest_starts: np.ndarray, penalty: float) -> list[int]:
    """Find the cheapest segmentation when each segment costs `penalty` more."""
    n_units = len(earliest_starts) - 1
    # For the first `end` units: the least total cost, and where the last segment then starts.
    least_cost = np.zeros(n_units + 1)
    last_start = np.zeros(n_units + 1, np.int64)
    for end in range(1, n_units + 1):
        first = earliest_starts[end]
        cost_by_start = least_cost[first:end] + cost(first, end)
        best = int(cost_by_start.argmin())
        least_cost[end] = cost_by_start[best] + penalty
        last_start[end] = first + best

    cuts = []
    start = int(last_start[n_units])
    while start > 0:
        cuts.append(start)
        start = int(last_start[start])
    return cuts[::-1]


def _join_long_segments(cuts: list[int], cost: SegmentCost, earliest_starts: np.ndarray, penalty: float) -> list[int]:
    """Remove the cuts that were made only because the search does not try very long segments."""
    n_units = len(earliest_starts) - 1
    kept_cuts = []
    start = 0
    for cut, end in pairwise([*cuts, n_units]):
        was_not_searched = end - start > _MAX_SEARCH_UNITS
        fits_ceiling = start >= earliest_starts[end]
        if was_not_searched and fits_ceiling:
            cost_joined = _cost_of_segment(cost, start, end)
            cost_apart = _cost_of_segment(cost, start, cut) + _cost_of_segment(cost, cut, end) + penalty
            if cost_joined <= cost_apart:
                continue
        kept_cuts.append(cut)
        start = cut
    return kept_cuts


def _cuts_for_count(cost: SegmentCost, earliest_starts: np.ndarray, n_segments: int) -> list[int]:
    """Find the cheapest segmentation into exactly `n_segments`."""
    n_units = len(earliest_starts) - 1
    if n_segments == 1:
        return []
    if n_units * n_segments > _EXACT_SEARCH_CELLS:
        return _approximate_cuts_for_count(cost, earliest_starts, n_segments)

    # For the first `end` units in `count` segments: the least total cost, and where the last segment then starts.
    least_cost = np.full((n_units + 1, n_segments + 1), np.inf)
    least_cost[0, 0] = 0
    last_start = np.zeros((n_units + 1, n_segments + 1), np.int32)
    for end in range(1, n_units + 1):
        first = earliest_starts[end]
        cost_by_start = least_cost[first:end, :-1] + cost(first, end)[:, None]
        least_cost[end, 1:] = cost_by_start.min(axis=0)
        last_start[end, 1:] = first + cost_by_start.argmin(axis=0)

    cuts = []
    start = n_units
    for count in range(n_segments, 1, -1):
        start = int(last_start[start, count])
        cuts.append(start)
    return cuts[::-1]


def _approximate_cuts_for_count(cost: SegmentCost, earliest_starts: np.ndarray, n_segments: int) -> list[int]:
    """Find a cheap segmentation into exactly `n_segments`, in memory that is linear in the length.

    Bisection finds the penalty that gives nearly enough cuts, and the rest are added greedily.
    """
    n_units = len(earliest_starts) - 1
    n_cuts = n_segments - 1
    # On the arcsinh scale, bisection covers both signs and many orders of magnitude.
    high = np.arcsinh(_TOO_SHORT_COST)
    low = -high
    cuts = _cuts_for_penalty(cost, earliest_starts, _PROHIBITIVE_PENALTY)
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        trial_cuts = _cuts_for_penalty(cost, earliest_starts, np.sinh(middle))
        if len(trial_cuts) > n_cuts:
            low = middle
        else:
            high = middle
            cuts = trial_cuts

    while len(cuts) < n_cuts:
        spans = pairwise([0, *cuts, n_units])
        splits = sorted(_best_split(cost, start, end) for start, end in spans if end - start > 1)
        n_missing = n_cuts - len(cuts)
        cuts = sorted(cuts + [split.cut for split in splits[:n_missing]])
    return cuts


def _best_split(cost: SegmentCost, start: int, end: int) -> _Split:
    """Find the cheapest place to cut one segment in two."""
    tail_costs = cost(start, end)
    cost_uncut = tail_costs[0]
    added_costs = [
        _cost_of_segment(cost, start, cut) + tail_costs[cut - start] - cost_uncut for cut in range(start + 1, end)
    ]
    return _Split(added_cost=min(added_costs), cut=start + 1 + int(np.argmin(added_costs)))
