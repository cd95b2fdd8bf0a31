"""Kernel change-point segmentation: the cuts that leave the least scatter of sentence vectors within segments."""

from itertools import pairwise

import numpy as np

from topicflow.segmentation.methods.decoding import best_cuts
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units
from topicflow.support.arrays import unit_rows

# Identical units have no variance. This floor keeps the penalty positive, so that they are not cut.
_MIN_VARIANCE = 1e-6

# The penalty grows with the logarithm of the length. Shorter texts count as this long, or cuts in them would be cheap.
_MIN_LENGTH_FOR_PENALTY = 8

# How repetitive a text is comes from all pairs of its first units, so their number is capped.
_UNITS_FOR_REPETITION = 200

# Sets how fast the confidence goes from 0 to 1 as a cut's gain passes its penalty.
_CONFIDENCE_EXPONENT = 3


class KernelSegmenter:
    """Cuts wherever that removes more scatter than a penalty. It needs no training, and may leave a document whole."""

    identity = "kernel 1"
    weights = None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        scatter = Scatter(units.vectors)
        penalty = scatter.penalty / np.sqrt(limits.granularity)
        boundaries = best_cuts(scatter, units.tokens, penalty, limits)

        confidences = []
        segments = pairwise([0, *boundaries, len(units)])
        for (start, cut), (_, end) in pairwise(segments):
            gain = max(0.0, scatter.gain(start, cut, end))
            # A cut that just pays its penalty has a confidence of one half.
            odds = (gain / scatter.penalty) ** _CONFIDENCE_EXPONENT
            confidences.append(float(odds / (1 + odds)))
        return Cuts(boundaries, confidences)


class Scatter:
    """A segment cost: the summed squared distance of a segment's vectors from their mean.

    It is built from one document's vectors, of shape (units, dimension), and keeps prefix sums, so memory is linear.
    `penalty` is the gain that a cut must exceed to be more than chance.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        centred = vectors - vectors.mean(axis=0)
        self._prefix_sums = np.vstack([np.zeros(vectors.shape[1]), np.cumsum(centred, axis=0, dtype=np.float64)])
        self._prefix_squared_norms = _squared_norms(self._prefix_sums)
        self._sums_of_squares = np.concatenate([[0], np.cumsum(_squared_norms(centred), dtype=np.float64)])
        self.penalty = _chance_gain(centred)

    def __call__(self, first: int, end: int) -> np.ndarray:
        """Return the scatter of each segment [start, end) for start in first..end-1, of shape (end - first,)."""
        cross_terms = 2 * self._prefix_sums[first:end] @ self._prefix_sums[end]
        squared_sums = self._prefix_squared_norms[end] + self._prefix_squared_norms[first:end] - cross_terms
        sums_of_squares = self._sums_of_squares[end] - self._sums_of_squares[first:end]
        lengths = np.arange(end - first, 0, -1)
        return sums_of_squares - squared_sums / lengths

    def gain(self, start: int, cut: int, end: int) -> float:
        """Return how much scatter a cut removes from the segment [start, end)."""
        left = self._prefix_sums[cut] - self._prefix_sums[start]
        right = self._prefix_sums[end] - self._prefix_sums[cut]
        whole = left + right
        return float(left @ left / (cut - start) + right @ right / (end - cut) - whole @ whole / (end - start))


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _chance_gain(centred: np.ndarray) -> float:
    """Estimate the penalty: a little more than the best cut gains by chance in a one-topic text of this length."""
    n_units = len(centred)
    variance = float(np.sum(centred**2)) / max(1, n_units - 1)
    variance = max(variance, _MIN_VARIANCE)
    log_length = np.log(max(n_units, _MIN_LENGTH_FOR_PENALTY))

    # Repetitive text varies in few directions, where chance alone gains more. The mean squared cosine between
    # unrelated steps estimates one over the number of directions, which gives a bound on a chi-square's tail.
    steps = unit_rows(np.diff(centred[:_UNITS_FOR_REPETITION], axis=0))
    non_adjacent_pairs = np.triu_indices(len(steps), 2)
    cosines = (steps @ steps.T)[non_adjacent_pairs]
    tail = log_length * np.sum(cosines**2) / max(1, len(cosines))
    chi_square_bound = 1 + 2 * np.sqrt(tail) + 2 * tail
    return variance * max(np.sqrt(log_length), chi_square_bound)
