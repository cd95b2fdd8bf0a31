"""A prior on the number of segments: authors make about as many in any kind of document of a given length.

The constants were chosen on kinds of text that were left out of training.
"""

import numpy as np
from scipy.special import expit

# A document of this many UTF-8 bytes, about four pages, is expected to have this many segments.
_REFERENCE_BYTES = 12_000
_REFERENCE_SEGMENTS = 4

# The number grows with this power of the length, since longer documents mostly have longer segments.
_LENGTH_EXPONENT = 0.25

# That stops at segments of this many bytes, or a book would be expected to have only a dozen.
_MAX_MEAN_SEGMENT_BYTES = 10_000

# How far the count is drawn towards the prior, on a logarithmic scale from 0 to 1.
_PRIOR_WEIGHT = 0.6

# The most by which the log-odds move.
_MAX_SHIFT = 1.0


def length_prior_shift(gap_log_odds: np.ndarray, texts: list[str]) -> float:
    """Return what to add to all of a document's log-odds, to draw its expected count towards the usual one."""
    n_bytes = sum(len(text.encode("utf-8", "replace")) for text in texts)
    usual_count = _REFERENCE_SEGMENTS * (n_bytes / _REFERENCE_BYTES) ** _LENGTH_EXPONENT
    usual_count = max(1, usual_count, n_bytes / _MAX_MEAN_SEGMENT_BYTES)
    expected_count = 1 + expit(gap_log_odds[1:]).sum()
    return float(np.clip(_PRIOR_WEIGHT * np.log(usual_count / expected_count), -_MAX_SHIFT, _MAX_SHIFT))
