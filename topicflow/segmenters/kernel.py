"""Kernel change-point segmentation: the cuts that leave the least scatter of sentence vectors within segments."""

from itertools import pairwise

import numpy as np

from topicflow.segmenters.decoding import best_cuts
from topicflow.segmenters.protocol import Cuts, Limits, Units


class Scatter:
    """The summed squared distance of a span's vectors from their mean, from prefix sums: memory is linear."""

    def __init__(self, vectors: np.ndarray) -> None:
        centred = vectors - vectors.mean(axis=0)
        self.sums = np.vstack([np.zeros(vectors.shape[1]), np.cumsum(centred, axis=0, dtype=np.float64)])
        self.sum_norms = np.einsum("ij,ij->i", self.sums, self.sums)
        self.squares = np.concatenate([[0], np.cumsum(np.einsum("ij,ij->i", centred, centred), dtype=np.float64)])

    def __call__(self, first: int, end: int) -> np.ndarray:
        span_norms = self.sum_norms[end] + self.sum_norms[first:end] - 2 * self.sums[first:end] @ self.sums[end]
        return self.squares[end] - self.squares[first:end] - span_norms / np.arange(end - first, 0, -1)

    def gain(self, start: int, cut: int, end: int) -> float:
        """How much scatter a cut removes from a span."""
        left, right = self.sums[cut] - self.sums[start], self.sums[end] - self.sums[cut]
        whole = left + right
        return float(left @ left / (cut - start) + right @ right / (end - cut) - whole @ whole / (end - start))

    @property
    def penalty(self) -> float:
        """A little more than the best cut gains in a text of one topic, which grows slowly with its length."""
        n = len(self.squares) - 1
        return max(self.squares[-1] / max(1, n - 1), 1e-6) * np.sqrt(np.log(max(n, 8)))


class KernelSegmenter:
    """Needs no training, and may leave a document whole."""

    identity = "kernel 1"

    def cut(self, units: Units, limits: Limits) -> Cuts:
        scatter = Scatter(units.vectors)
        boundaries = best_cuts(scatter, units.tokens, scatter.penalty / np.sqrt(limits.granularity), limits)
        spans = pairwise(pairwise([0, *boundaries, len(units)]))
        # A cut that just pays its penalty has a confidence of one half.
        ratios = [max(0.0, scatter.gain(start, cut, end)) / scatter.penalty for (start, cut), (_, end) in spans]
        return Cuts(boundaries, [float(ratio**3 / (1 + ratio**3)) for ratio in ratios])
