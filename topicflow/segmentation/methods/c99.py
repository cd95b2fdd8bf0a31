"""C99 (Choi 2000) on sentence vectors: split a matrix of locally ranked similarities into dense diagonal blocks."""

from bisect import insort
from itertools import product

import numpy as np

from topicflow.segmentation.methods.decoding import cuts_by_margin
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units

# A similarity is ranked among the cells this near it, which makes Choi's mask of 11 by 11.
_RANK_RADIUS = 5

# Similarities are rounded so that equal ones tie, whatever the floating-point error.
_SIMILARITY_DECIMALS = 5

# Each split's gain is averaged with its neighbours', so that one odd gain does not set the number of cuts.
_GAIN_SMOOTHING = np.array([1, 2, 1]) / 4

# A split is kept if its gain is this many standard deviations above the mean. Higher gives fewer cuts.
_GAIN_DEVIATIONS = 1.2

# Where all gains are equal, rounding error must not lift one above the mean.
_GAIN_TOLERANCE = 1e-9

# The matrix is quadratic in the length, so a longer document is taken in chunks of this many units.
_CHUNK_UNITS = 600

# A chunk is read with this many more units on each side, so that gaps at its edges have context.
_CHUNK_OVERLAP = 100


class C99Segmenter:
    """Cuts between blocks of mutually similar units. Its rule is relative, so a one-topic document is cut too."""

    identity = "c99 1"
    weights = None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        margins = []
        for start in range(0, len(units), _CHUNK_UNITS):
            context_start = max(0, start - _CHUNK_OVERLAP)
            context_end = start + _CHUNK_UNITS + _CHUNK_OVERLAP
            with_context = _gap_margins(units.vectors[context_start:context_end], limits.granularity)
            offset = start - context_start
            margins.append(with_context[offset : offset + _CHUNK_UNITS])
        return cuts_by_margin(np.concatenate(margins), units.tokens, limits)


def local_ranks(similarity: np.ndarray) -> np.ndarray:
    """Replace each cell of a (units, units) matrix by the share of the cells around it that are lower."""
    n_units = len(similarity)
    padded = np.pad(similarity, _RANK_RADIUS, constant_values=np.inf)
    n_lower = np.zeros((n_units, n_units), np.int16)
    for row, column in product(range(2 * _RANK_RADIUS + 1), repeat=2):
        n_lower += padded[row : row + n_units, column : column + n_units] < similarity

    # The mask is smaller at the matrix's edges.
    cells_before = np.minimum(np.arange(n_units), _RANK_RADIUS)
    cells_after = cells_before[::-1]
    mask_sides = cells_before + cells_after + 1
    n_neighbours = np.outer(mask_sides, mask_sides) - 1
    return n_lower / np.maximum(n_neighbours, 1)


def _greedy_splits(ranks: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Split a (units, units) matrix again and again, each time at the gap that makes its diagonal blocks densest.

    Density is the mean of the cells inside the blocks. Returns every gap in the order chosen, and the density that
    each one gained, of shape (units - 1,).
    """
    n_units = len(ranks)
    prefix_sums = np.pad(ranks.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def block_sum(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return prefix_sums[end, end] - prefix_sums[start, end] - prefix_sums[end, start] + prefix_sums[start, start]

    block_edges = [0, n_units]
    total = prefix_sums[n_units, n_units]
    area = n_units**2
    densities = [total / area]
    chosen_gaps = []
    for _ in range(n_units - 1):
        gaps = np.setdiff1d(np.arange(1, n_units), block_edges, assume_unique=True)
        next_edge = np.searchsorted(block_edges, gaps)
        starts = np.array(block_edges)[next_edge - 1]
        ends = np.array(block_edges)[next_edge]
        totals_if_split = total - block_sum(starts, ends) + block_sum(starts, gaps) + block_sum(gaps, ends)
        areas_if_split = area - 2 * (gaps - starts) * (ends - gaps)

        best = int(np.argmax(totals_if_split / areas_if_split))
        total = totals_if_split[best]
        area = areas_if_split[best]
        insort(block_edges, gaps[best])
        chosen_gaps.append(int(gaps[best]))
        densities.append(total / area)
    return chosen_gaps, np.diff(densities)


def _gap_margins(vectors: np.ndarray, granularity: float) -> np.ndarray:
    """Score each gap by how early C99 splits there: positive for the splits that it keeps. Shape (units,)."""
    similarity = np.round(vectors @ vectors.T, _SIMILARITY_DECIMALS)
    chosen_gaps, gains = _greedy_splits(local_ranks(similarity))
    n_cuts = round(_count_worthwhile_splits(gains) * granularity)
    split_numbers = np.arange(1, len(chosen_gaps) + 1)
    margins = np.zeros(len(vectors))
    # The logarithm changes sign between split `n_cuts` and the next.
    margins[chosen_gaps] = 2 * np.log((n_cuts + 0.5) / split_numbers)
    return margins


def _count_worthwhile_splits(gains: np.ndarray) -> int:
    """Count the splits up to the last one whose gain is unusually large."""
    smoothed = np.convolve(np.pad(gains, 1, mode="edge"), _GAIN_SMOOTHING, "valid")
    threshold = smoothed.mean() + _GAIN_DEVIATIONS * smoothed.std() + _GAIN_TOLERANCE
    above_threshold = np.flatnonzero(smoothed > threshold)
    if len(above_threshold) == 0:
        return 0
    return int(above_threshold[-1]) + 1
