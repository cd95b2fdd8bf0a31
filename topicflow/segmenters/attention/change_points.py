"""Features from kernel change-point detection: each gap's probability of being a boundary, over all segmentations.

A segmentation's weight grows with the scatter that it removes, less a penalty for each segment. The forward-backward
algorithm sums those weights. Trained weights depend on every constant here but the chunk size.
"""

import numpy as np

from topicflow.segmenters.similarity import pad_units

# The longest segment considered, which keeps the time linear.
_MAX_SEGMENT_UNITS = 160

# Penalties per segment, in multiples of the variance. They run from fine to coarse, and the network weighs them.
_PENALTIES = np.array([1.2, 1.8, 2.7, 4.0])

# Higher puts more of the probability on the single best segmentation.
_INVERSE_TEMPERATURE = 3.0

# Identical units have no variance to divide by.
_MIN_VARIANCE = 1e-6

# Most probabilities are small, so they are scaled up to the size of the network's other inputs.
_PROBABILITY_SCALE = 3

# Log-probabilities have no lower bound, so they are cut off here.
_MIN_LOG_PROBABILITY = -12

# Dividing by this, and adding 1, brings them to between -2 and 1.
_LOG_PROBABILITY_DIVISOR = 4

# Segment starts are taken this many at a time, so that the matrix of products stays small.
_CHUNK_UNITS = 256


def change_point_features(centred: np.ndarray) -> list[np.ndarray]:
    """Return the probability that each unit starts a segment at each penalty, and then the logarithms, all rescaled.

    `centred` has shape (documents, units, dimension), and each result (documents, units).
    """
    variances = np.maximum(np.vecdot(centred, centred).mean(axis=1), _MIN_VARIANCE)
    gains = _segment_gains(centred) / variances[:, None, None]
    forward = _prefix_log_weights(_index_by_end(gains))
    # Read from the document's end, a segment's start is its end.
    backward = _prefix_log_weights(gains[:, ::-1, ::-1])[..., ::-1]
    log_total_weight = forward[..., -1:]
    log_probabilities = np.minimum(forward + backward - log_total_weight, 0)[..., :-1]

    scaled_probabilities = _PROBABILITY_SCALE * np.exp(log_probabilities)
    scaled_logarithms = np.maximum(log_probabilities, _MIN_LOG_PROBABILITY) / _LOG_PROBABILITY_DIVISOR + 1
    return [*scaled_probabilities, *scaled_logarithms]


def _segment_gains(centred: np.ndarray) -> np.ndarray:
    """Return the scatter that each possible segment's own mean removes, indexed by [document, start, length - 1]."""
    n_units = centred.shape[1]
    lengths = np.arange(1, min(_MAX_SEGMENT_UNITS, n_units) + 1)
    chunks = []
    for chunk_start in range(0, n_units, _CHUNK_UNITS):
        vectors = centred[:, chunk_start : chunk_start + _CHUNK_UNITS + len(lengths)]
        prefix_sums = np.cumsum(pad_units(vectors, 1, 0), axis=1)
        starts = np.arange(min(_CHUNK_UNITS, n_units - chunk_start))[:, None]
        ends = np.minimum(starts + lengths, prefix_sums.shape[1] - 1)
        # A segment's sum is the difference of two prefix sums, and |b - a|^2 = |a|^2 + |b|^2 - 2ab.
        squared_norms = np.vecdot(prefix_sums, prefix_sums)
        products = prefix_sums[:, : len(starts)] @ prefix_sums.mT
        squared_sums = squared_norms[:, starts] + squared_norms[:, ends] - 2 * products[:, starts, ends]
        chunks.append(squared_sums / lengths)
    return np.concatenate(chunks, axis=1)


def _index_by_end(gains: np.ndarray) -> np.ndarray:
    """Rearrange `_segment_gains` by each segment's last unit, with the longest segment first along the last axis."""
    _, n_units, max_length = gains.shape
    lengths = np.arange(max_length, 0, -1)
    ends = np.arange(1, n_units + 1)[:, None]
    starts = np.maximum(ends - lengths, 0)
    return gains[:, starts, lengths - 1]


def _prefix_log_weights(gains_by_end: np.ndarray) -> np.ndarray:
    """Return the log of the summed weight of all segmentations of each prefix: (penalties, documents, units + 1)."""
    n_documents, n_units, max_length = gains_by_end.shape
    penalties = _INVERSE_TEMPERATURE * _PENALTIES[:, None]
    # Impossible prefixes stand before the empty one, so that every step can look back by `max_length`.
    empty_prefix = max_length - 1
    log_weights = np.full((len(_PENALTIES), n_documents, max_length + n_units), -np.inf)
    log_weights[..., empty_prefix] = 0
    for last_unit, gains in enumerate(_INVERSE_TEMPERATURE * gains_by_end.swapaxes(0, 1)):
        by_start = log_weights[..., last_unit : last_unit + max_length] + gains
        log_weights[..., max_length + last_unit] = _log_sum_exp(by_start) - penalties
    return log_weights[..., empty_prefix:]


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Return log(sum(exp(values))) along the last axis, without overflow."""
    largest = values.max(axis=-1)
    return largest + np.log(np.exp(values - largest[..., None]).sum(axis=-1))
