"""TextTiling (Hearst 1997) on sentence vectors: cut in the deepest valleys of likeness between adjacent blocks."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from topicflow.segmenters.decoding import cuts_by_margin
from topicflow.segmenters.likeness import across_gaps
from topicflow.segmenters.protocol import Cuts, Limits, Units

_BLOCK = 4


def depths(likeness: np.ndarray) -> np.ndarray:
    """From each point, the climb to the nearest peak on the left plus that on the right."""

    def peaks_behind(values: np.ndarray) -> np.ndarray:
        starts_descent = np.concatenate([[True], values[1:] > values[:-1]])
        return values[np.maximum.accumulate(np.where(starts_descent, np.arange(len(values)), 0))]

    return peaks_behind(likeness) + peaks_behind(likeness[::-1])[::-1] - 2 * likeness


class TextTilingSegmenter:
    """The cutoff is relative to the document, so one of a single topic is cut too."""

    identity, weights = "texttiling 1", None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        likeness = uniform_filter1d(across_gaps(units.vectors, _BLOCK)[1:], 3, mode="nearest")
        depth, padded = depths(likeness), np.pad(likeness, 1, constant_values=-np.inf)
        valleys = (likeness < padded[:-2]) & (likeness <= padded[2:])
        found = depth[valleys] if valleys.any() else np.ones(1)
        cutoff = max(found.mean() - found.std() / 2 - 1e-6, 1e-3) / limits.granularity
        margins = np.where(valleys, depth / cutoff - 1, -1 - likeness / 2 - 0.5)
        return cuts_by_margin(np.concatenate([[0], 2 * margins]), units.tokens, limits)
