"""C99 (Choi 2000) on sentence vectors: split a matrix of locally ranked similarities into dense diagonal blocks."""

from bisect import insort
from itertools import product

import numpy as np

from topicflow.segmenters.decoding import cuts_by_margin
from topicflow.segmenters.protocol import Cuts, Limits, Units

_RADIUS = 5
_SMOOTHING = np.array([1, 2, 1]) / 4
_DEVIATIONS = 1.2
# The matrix is quadratic, so a longer document is taken in overlapping parts.
_PART, _OVERLAP = 600, 100


def local_ranks(similarity: np.ndarray) -> np.ndarray:
    """The share of the cells around each cell that are lower."""
    n, padded = len(similarity), np.pad(similarity, _RADIUS, constant_values=np.inf)
    lower = np.zeros((n, n), np.int16)
    for row, column in product(range(2 * _RADIUS + 1), repeat=2):
        lower += padded[row : row + n, column : column + n] < similarity
    reach = np.minimum(np.arange(n), _RADIUS) + np.minimum(np.arange(n)[::-1], _RADIUS) + 1
    return lower / np.maximum(np.outer(reach, reach) - 1, 1)


def greedy_splits(ranks: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Every gap, in the order that raises the blocks' density most, and the gain from each."""
    n, sums = len(ranks), np.pad(ranks.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def inside(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return sums[end, end] - sums[start, end] - sums[end, start] + sums[start, start]

    edges, order, densities, total, area = [0, n], [], [sums[n, n] / n**2], sums[n, n], n**2
    for _ in range(n - 1):
        gaps = np.setdiff1d(np.arange(1, n), edges, assume_unique=True)
        after = np.searchsorted(edges, gaps)
        start, end = np.array(edges)[after - 1], np.array(edges)[after]
        totals = total - inside(start, end) + inside(start, gaps) + inside(gaps, end)
        areas = area - 2 * (gaps - start) * (end - gaps)
        best = int(np.argmax(totals / areas))
        total, area = totals[best], areas[best]
        insort(edges, gaps[best])
        order.append(int(gaps[best]))
        densities.append(total / area)
    return order, np.diff(densities)


def _margins(vectors: np.ndarray, granularity: float) -> np.ndarray:
    order, gains = greedy_splits(local_ranks(np.round(vectors @ vectors.T, 5)))
    smooth = np.convolve(np.pad(gains, 1, mode="edge"), _SMOOTHING, "valid")
    worthwhile = np.flatnonzero(smooth > smooth.mean() + _DEVIATIONS * smooth.std() + 1e-9)
    count = round((worthwhile[-1] + 1 if len(worthwhile) else 0) * granularity)
    margins = np.zeros(len(vectors))
    margins[order] = 2 * np.log((count + 0.5) / np.arange(1, len(order) + 1))
    return margins


class C99Segmenter:
    identity, weights = "c99 1", None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        parts = []
        for start in range(0, len(units), _PART):
            low = max(0, start - _OVERLAP)
            parts.append(
                _margins(units.vectors[low : start + _PART + _OVERLAP], limits.granularity)[start - low :][:_PART]
            )
        return cuts_by_margin(np.concatenate(parts), units.tokens, limits)
