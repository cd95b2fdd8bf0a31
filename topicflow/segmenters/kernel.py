"""Kernel change-point segmentation: the cuts that leave the least scatter of sentence vectors within segments."""

from itertools import pairwise

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.segmenters.decoding import best_cuts
from topicflow.segmenters.protocol import Cuts, Limits, Units


class Scatter:
    """The summed squared distance of a span's vectors from their mean, from prefix sums: memory is linear."""

    def __init__(self, vectors: np.ndarray) -> None:
        centred = vectors - vectors.mean(axis=0)
        self.sums = np.vstack([np.zeros(vectors.shape[1]), np.cumsum(centred, axis=0, dtype=np.float64)])
        self.sum_norms = np.einsum("ij,ij->i", self.sums, self.sums)
        self.squares = np.concatenate([[0], np.cumsum(np.einsum("ij,ij->i", centred, centred), dtype=np.float64)])
        self.penalty = _penalty(centred)

    def __call__(self, first: int, end: int) -> np.ndarray:
        span_norms = self.sum_norms[end] + self.sum_norms[first:end] - 2 * self.sums[first:end] @ self.sums[end]
        return self.squares[end] - self.squares[first:end] - span_norms / np.arange(end - first, 0, -1)

    def gain(self, start: int, cut: int, end: int) -> float:
        """How much scatter a cut removes from a span."""
        left, right = self.sums[cut] - self.sums[start], self.sums[end] - self.sums[cut]
        whole = left + right
        return float(left @ left / (cut - start) + right @ right / (end - cut) - whole @ whole / (end - start))


def _penalty(centred: np.ndarray) -> float:
    """A little more than the best cut gains in a text of one topic, which grows slowly with its length."""
    n = len(centred)
    variance, log_n = max(float(np.sum(centred**2)) / max(1, n - 1), 1e-6), np.log(max(n, 8))
    # Repetitive text varies in few directions, where chance alone gains more: the tail of a chi-square.
    steps = unit_rows(np.diff(centred[:200], axis=0))
    cosines = (steps @ steps.T)[np.triu_indices(len(steps), 2)]
    tail = log_n * np.sum(cosines**2) / max(1, len(cosines))
    return variance * max(np.sqrt(log_n), 1 + 2 * np.sqrt(tail) + 2 * tail)


class KernelSegmenter:
    """Needs no training, and may leave a document whole."""

    identity, weights = "kernel 1", None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        scatter = Scatter(units.vectors)
        boundaries = best_cuts(scatter, units.tokens, scatter.penalty / np.sqrt(limits.granularity), limits)
        spans = pairwise(pairwise([0, *boundaries, len(units)]))
        # A cut that just pays its penalty has a confidence of one half.
        ratios = [max(0.0, scatter.gain(start, cut, end)) / scatter.penalty for (start, cut), (_, end) in spans]
        return Cuts(boundaries, [float(ratio**3 / (1 + ratio**3)) for ratio in ratios])
