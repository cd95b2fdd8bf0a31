"""The best set of cuts for a given cost of segments, within the user's limits."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from topicflow.segmenters.protocol import Cuts, Limits

# cost(first, end) gives the cost of each segment [start, end), for start in first..end-1.
SegmentCost = Callable[[int, int], np.ndarray]

# Segments are searched up to this many units, which keeps the time linear. Longer ones come from joining.
REACH = 400
_TOO_SHORT = 1e6
_EXACT_SEARCH_CELLS = 20_000_000


def best_cuts(cost: SegmentCost, tokens: np.ndarray, penalty: float, limits: Limits) -> list[int]:
    """Minimise the segments' costs plus `penalty` for each, or for exactly `limits.segments` of them."""
    n = len(tokens)
    earliest = _earliest_starts(tokens, limits.max_tokens)
    if limits.segments is None:
        cuts = _penalised(_with_minimum(cost, limits.min_units), _within(earliest, REACH), penalty)
        return _rejoined(cuts, cost, earliest, penalty) if n > REACH else cuts
    wanted = min(n, max(limits.segments, _fewest_segments(earliest)))
    reach = max(REACH, 4 * n // wanted)
    return _exactly(_with_minimum(cost, limits.min_units), _within(earliest, reach), wanted)


def cuts_by_margin(margins: np.ndarray, tokens: np.ndarray, limits: Limits) -> Cuts:
    """For methods that judge each gap alone: `margins[i]` is positive where they would cut before unit i."""
    rewards = np.concatenate([[0], margins[1:]])
    boundaries = best_cuts(lambda first, end: -rewards[first:end], tokens, 0.0, limits)
    return Cuts(boundaries, (1 / (1 + np.exp(-rewards[boundaries]))).tolist())


def _earliest_starts(tokens: np.ndarray, max_tokens: int | None) -> np.ndarray:
    """For each end, the first start that keeps a segment under the ceiling. One unit is always allowed."""
    before = np.concatenate([[0], np.cumsum(tokens)])
    if max_tokens is None:
        return np.zeros(len(before), np.int64)
    return np.minimum(np.searchsorted(before, before - max_tokens), np.maximum(np.arange(len(before)) - 1, 0))


def _within(earliest: np.ndarray, reach: int) -> np.ndarray:
    return np.maximum(earliest, np.arange(len(earliest)) - reach)


def _fewest_segments(earliest: np.ndarray) -> int:
    count, end = 0, len(earliest) - 1
    while end > 0:
        count, end = count + 1, earliest[end]
    return count


def _with_minimum(cost: SegmentCost, min_units: int) -> SegmentCost:
    """A short segment is dear, not forbidden, so that the other limits can always be met."""
    if min_units == 1:
        return cost
    return lambda first, end: cost(first, end) + _TOO_SHORT * (end - np.arange(first, end) < min_units)


def _penalised(cost: SegmentCost, earliest: np.ndarray, penalty: float) -> list[int]:
    n = len(earliest) - 1
    total, previous = np.zeros(n + 1), np.zeros(n + 1, np.int64)
    for end in range(1, n + 1):
        options = total[earliest[end] : end] + cost(earliest[end], end)
        best = int(options.argmin())
        total[end], previous[end] = options[best] + penalty, earliest[end] + best
    cuts = [n]
    while cuts[-1] > 0:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[-2:0:-1]


def _rejoined(cuts: list[int], cost: SegmentCost, earliest: np.ndarray, penalty: float) -> list[int]:
    """Undo the cuts that only the limited reach made."""
    kept = [0]
    for cut, end in pairwise([*cuts, len(earliest) - 1]):
        start = kept[-1]
        may_join = end - start > REACH and start >= earliest[end]
        if not may_join or _one(cost, start, end) > _one(cost, start, cut) + _one(cost, cut, end) + penalty:
            kept.append(cut)
    return kept[1:]


def _one(cost: SegmentCost, start: int, end: int) -> float:
    return float(cost(start, end)[0])


def _exactly(cost: SegmentCost, earliest: np.ndarray, wanted: int) -> list[int]:
    n = len(earliest) - 1
    if wanted == 1:
        return []
    if n * wanted > _EXACT_SEARCH_CELLS:
        return _by_penalty(cost, earliest, wanted)
    total = np.full((n + 1, wanted + 1), np.inf)
    total[0, 0] = 0
    previous = np.zeros((n + 1, wanted + 1), np.int32)
    for end in range(1, n + 1):
        options = total[earliest[end] : end, :-1] + cost(earliest[end], end)[:, None]
        total[end, 1:], previous[end, 1:] = options.min(axis=0), earliest[end] + options.argmin(axis=0)
    cuts = [n]
    for count in range(wanted, 1, -1):
        cuts.append(int(previous[cuts[-1], count]))
    return cuts[:0:-1]


def _by_penalty(cost: SegmentCost, earliest: np.ndarray, wanted: int) -> list[int]:
    """For many cuts in a very long text: search for the penalty that gives nearly enough, then add the rest."""
    n = len(earliest) - 1
    low, high = -np.arcsinh(_TOO_SHORT), np.arcsinh(_TOO_SHORT)
    cuts = _penalised(cost, earliest, 1e3 * _TOO_SHORT)
    for _ in range(14):
        middle = (low + high) / 2
        found = _penalised(cost, earliest, np.sinh(middle))
        if len(found) >= wanted:
            low = middle
        else:
            high, cuts = middle, found
    while len(cuts) < wanted - 1:
        spans = [(start, end) for start, end in pairwise([0, *cuts, n]) if end - start > 1]
        splits = sorted(_best_split(cost, start, end) for start, end in spans)
        cuts = sorted(cuts + [cut for _, cut in splits[: wanted - 1 - len(cuts)]])
    return cuts


def _best_split(cost: SegmentCost, start: int, end: int) -> tuple[float, int]:
    tails = cost(start, end)
    changes = [_one(cost, start, cut) + tails[cut - start] - tails[0] for cut in range(start + 1, end)]
    return min(changes), start + 1 + int(np.argmin(changes))
