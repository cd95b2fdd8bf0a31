"""TextTiling (Hearst 1997) on sentence vectors: cut in the deepest valleys of similarity between adjacent blocks."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from topicflow.segmentation.methods.decoding import cuts_by_margin
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units, similarity_across_gaps

# The units compared on each side of a gap. Larger blocks are less noisy, and miss short segments.
_BLOCK_UNITS = 4

# Each gap's similarity is averaged with its two neighbours', so that a ripple is not taken for a valley.
_SMOOTHING_GAPS = 3

# Lets a valley pass whose depth equals the cutoff, as that of a document's only valley does.
_CUTOFF_TOLERANCE = 1e-6

# A valley shallower than this is noise, however flat the rest of the document is.
_MIN_CUTOFF = 1e-3

# Margins are read as log-odds. This sets how fast the confidence rises with a valley's depth.
_MARGIN_SCALE = 2


class TextTilingSegmenter:
    """Cuts where similarity dips most. The cutoff is relative to the document, so one of a single topic is cut too."""

    identity = "texttiling 1"
    weights = None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        # The first unit has no gap before it.
        similarity = similarity_across_gaps(units.vectors, _BLOCK_UNITS)[1:]
        similarity = uniform_filter1d(similarity, _SMOOTHING_GAPS, mode="nearest")
        depths = depth_scores(similarity)
        is_valley = _local_minima(similarity)
        cutoff = _depth_cutoff(depths[is_valley]) / limits.granularity

        valley_margins = depths / cutoff - 1
        # Other gaps score from -2 to -1, below every valley, and are cut only if a limit demands it.
        other_margins = -1 - similarity / 2 - 0.5
        margins = _MARGIN_SCALE * np.where(is_valley, valley_margins, other_margins)
        return cuts_by_margin(np.concatenate([[0], margins]), units.tokens, limits)


def depth_scores(similarity: np.ndarray) -> np.ndarray:
    """Return each gap's depth: the climb to the nearest peak on its left plus that on its right. Shape (gaps,)."""
    left_peaks = _peaks_to_the_left(similarity)
    right_peaks = _peaks_to_the_left(similarity[::-1])[::-1]
    return left_peaks + right_peaks - 2 * similarity


def _peaks_to_the_left(values: np.ndarray) -> np.ndarray:
    """Return the height reached from each point by walking left until the values fall."""
    stops_walk = np.concatenate([[True], values[1:] > values[:-1]])
    stop_positions = np.where(stops_walk, np.arange(len(values)), 0)
    return values[np.maximum.accumulate(stop_positions)]


def _local_minima(values: np.ndarray) -> np.ndarray:
    """Mark the points below their left neighbour and not above their right one. The two ends never count."""
    padded = np.pad(values, 1, constant_values=-np.inf)
    return (values < padded[:-2]) & (values <= padded[2:])


def _depth_cutoff(valley_depths: np.ndarray) -> float:
    """Return the depth that a valley needs for a cut: the mean depth less half a standard deviation."""
    if len(valley_depths) == 0:
        valley_depths = np.ones(1)
    return max(valley_depths.mean() - valley_depths.std() / 2 - _CUTOFF_TOLERANCE, _MIN_CUTOFF)
