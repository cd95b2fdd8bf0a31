"""TADAM-style greedy segmentation of dialogue (Xu, Zhao and Zhang 2021), on pooled sentence vectors."""

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.segmenters.decoding import cuts_by_margin
from topicflow.segmenters.likeness import across_gaps
from topicflow.segmenters.protocol import Cuts, Limits, Units

_STEP, _LONGEST, _CONTEXT = 2, 6, 2
_NO_CONTEXT = 0.6


def greedy_cuts(vectors: np.ndarray, longest: int) -> list[int]:
    """From each start, take the run of 2, 4, ... turns that is least like the turns before and after it."""
    n, cuts = len(vectors), []
    first = start = n % _STEP  # With an odd count, the first turn joins the first segment.

    def cost(end: int) -> float:
        around = (vectors[max(first, start - _CONTEXT) : start], vectors[end : end + _CONTEXT])
        own = unit_rows(vectors[start:end].sum(axis=0))
        return max((float(own @ unit_rows(side.sum(axis=0))) for side in around if len(side)), default=_NO_CONTEXT)

    while start < n:
        start = min(range(start + _STEP, min(n, start + longest) + 1, _STEP), key=cost)
        cuts.append(start)
    return cuts[:-1]


class TadamSegmenter:
    """Made for strict pairs of turns: it cuts at even offsets, and at least every six units."""

    identity, weights = "tadam 1", None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        chosen = np.isin(
            np.arange(len(units)), greedy_cuts(units.vectors, max(_STEP, round(_LONGEST / limits.granularity)))
        )
        likeness = across_gaps(units.vectors, _CONTEXT)
        return cuts_by_margin(np.where(chosen, 1.01, -1.01) - likeness, units.tokens, limits)
