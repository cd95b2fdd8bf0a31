"""The transformer's input: similarity and change-point features of each gap, which suit any encoder and language.

Trained weights depend on the order of the features, and on every constant here but the chunk sizes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from topicflow.segmentation.methods.attention.cues import (
    hashed_tfidf,
    pause_features,
    speaker_features,
    surface_features,
)
from topicflow.segmentation.methods.protocol import Units, cosines, pad_units, window_sums_by_size
from topicflow.support.arrays import unit_rows

# A unit attends to this many on each side. A fixed number keeps the cost linear in the length.
ATTENTION_RADIUS = 32

# Short units, such as "Okay.", have unreliable vectors. A unit's weight grows up to this many tokens.
_FULL_WEIGHT_TOKENS = 30

# Keeps the weight of a unit without tokens above zero.
_MIN_SQUARED_WEIGHT = 0.01

# The two sides of a gap are compared at these sizes in units, from a turn of chat to a part of a lecture.
_WINDOW_SIZES = (1, 2, 3, 5, 8, 16, 32, 64)

# Added to a standard deviation, so that standardising a flat curve does not magnify its noise.
_MIN_SPREAD = 0.01

# Scales the cosine of two windows to the size of the standardised features.
_WINDOW_COSINE_SCALE = 2

# The same for the cosine of two single units, which is usually smaller.
_UNIT_COSINE_SCALE = 3

# Every pair among this many units on each side of a gap is a feature, so their number grows with its square.
_PAIRWISE_RADIUS = 3

# A unit's best match is sought within this many units, as well as across the whole attention radius.
_NEAR_MATCH_RADIUS = 5

# Similarities are computed for this many units at a time, so that no (units, units) matrix is needed.
_CHUNK_UNITS = 128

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
_KERNEL_CHUNK_UNITS = 256


@dataclass(frozen=True)
class GapFeatures:
    """The network's input for one document. For several documents, both arrays gain a first axis.

    Attributes:
        values: The features, of shape (units, features).
        band: Similarities between nearby units, of shape (units, 2 * ATTENTION_RADIUS + 1, 2).
            `band[i, ATTENTION_RADIUS + d]` holds the cosines of units i and i + d: by embedding, and by TF-IDF.

    """

    values: np.ndarray
    band: np.ndarray


def gap_features(units: Units) -> GapFeatures:
    """Compute the network's input for one document."""
    stacked = stacked_features([units])
    return GapFeatures(stacked.values[0], stacked.band[0])


def stacked_features(documents: Sequence[Units]) -> GapFeatures:
    """Compute the network's input for documents with the same number of units, far faster than one by one."""
    embeddings = np.stack([units.vectors for units in documents])
    weights = _unit_weights(np.stack([units.tokens for units in documents]))
    # Without the document's mean, what is left is how its units differ from one another.
    mean_embedding = weights.mT @ embeddings / weights.sum(axis=1, keepdims=True)
    centred_embeddings = unit_rows(embeddings - mean_embedding)
    tfidf = np.stack([hashed_tfidf(units.texts) for units in documents])
    centred_tfidf = tfidf - tfidf.mean(axis=1, keepdims=True)
    band = np.stack([_similarity_band(centred_embeddings), _similarity_band(tfidf)], axis=-1)

    # Each column has shape (documents, units).
    columns = [
        *window_features(embeddings * weights),
        *window_features(centred_embeddings * weights),
        *window_features(tfidf * weights),
        *_pairwise_features(band),
        *_best_match_features(band),
        *_change_point_features(centred_embeddings * weights),
        *_change_point_features(centred_tfidf * weights),
        *_cue_features(documents),
    ]
    return GapFeatures(np.stack(columns, axis=-1, dtype=np.float32), band)


def _unit_weights(tokens: np.ndarray) -> np.ndarray:
    """Weigh each unit by its length: shape (documents, units, 1), from token counts of (documents, units)."""
    fullness = np.minimum(tokens, _FULL_WEIGHT_TOKENS) / _FULL_WEIGHT_TOKENS
    return np.sqrt(fullness + _MIN_SQUARED_WEIGHT)[..., None].astype(np.float32)


def _similarity_band(vectors: np.ndarray) -> np.ndarray:
    """Return each unit's dot products with its neighbours, of shape (documents, units, 2 * ATTENTION_RADIUS + 1)."""
    padded = pad_units(vectors, ATTENTION_RADIUS, ATTENTION_RADIUS)
    band_columns = np.arange(2 * ATTENTION_RADIUS + 1)
    chunks = []
    for start in range(0, vectors.shape[1], _CHUNK_UNITS):
        end = start + _CHUNK_UNITS
        products = vectors[:, start:end] @ padded[:, start : end + 2 * ATTENTION_RADIUS].mT
        rows = np.arange(products.shape[1])[:, None]
        chunks.append(products[:, rows, rows + band_columns])
    return np.concatenate(chunks, axis=1)


def window_features(vectors: np.ndarray) -> list[np.ndarray]:
    """Describe the similarity across each gap at each window size: raw, standardised, and against nearby gaps."""
    columns = []
    for size, (before, after) in zip(_WINDOW_SIZES, window_sums_by_size(vectors, _WINDOW_SIZES), strict=True):
        similarity = cosines(before, after)
        mean = similarity[:, 1:].mean(axis=1)
        # The first unit has no gap before it, so it gets a neutral value.
        similarity[:, 0] = mean
        spread = similarity.std(axis=1, keepdims=True) + _MIN_SPREAD
        above_lowest_nearby = similarity - minimum_filter1d(similarity, 2 * size + 1)
        below_highest_nearby = maximum_filter1d(similarity, 2 * size + 1) - similarity
        columns.append(_WINDOW_COSINE_SCALE * similarity)
        columns.append((similarity - mean[:, None]) / spread)
        columns.append(above_lowest_nearby / spread)
        columns.append(below_highest_nearby / spread)
    return columns


def _pairwise_features(band: np.ndarray) -> list[np.ndarray]:
    """Return the similarity of each pair of units near each gap, by embedding and by TF-IDF."""
    n_units = band.shape[1]
    padded_bands = pad_units(np.moveaxis(band, -1, 0), _PAIRWISE_RADIUS, _PAIRWISE_RADIUS)
    columns = []
    for first, second in combinations(range(2 * _PAIRWISE_RADIUS), 2):
        for padded in padded_bands:
            similarity = padded[:, first : first + n_units, ATTENTION_RADIUS + second - first]
            columns.append(_UNIT_COSINE_SCALE * similarity)
    return columns


def _best_match_features(band: np.ndarray) -> list[np.ndarray]:
    """Return each unit's highest similarity behind and ahead, near and far, by embedding and by TF-IDF."""
    itself = ATTENTION_RADIUS
    # The far ranges leave out the adjacent unit.
    far_behind = slice(0, itself - 1)
    near_behind = slice(itself - _NEAR_MATCH_RADIUS, itself)
    near_ahead = slice(itself + 1, itself + 1 + _NEAR_MATCH_RADIUS)
    far_ahead = slice(itself + 2, None)
    columns = []
    for neighbours in (far_behind, near_behind, near_ahead, far_ahead):
        for similarities in np.moveaxis(band, -1, 0):
            columns.append(_UNIT_COSINE_SCALE * similarities[..., neighbours].max(axis=-1))
    return columns


def _cue_features(documents: Sequence[Units]) -> np.ndarray:
    """Return the features that need no vectors, of shape (features, documents, units)."""
    by_document = [surface_features(units) + speaker_features(units) + pause_features(units) for units in documents]
    return np.array(by_document).swapaxes(0, 1)


def _change_point_features(centred: np.ndarray) -> list[np.ndarray]:
    """Kernel change-point features: each gap's probability of a boundary at each penalty, then the logarithms.

    A segmentation's weight grows with the scatter that it removes, less a penalty for each segment. The
    forward-backward algorithm sums those weights. The results are rescaled to the size of the other features.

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
    for chunk_start in range(0, n_units, _KERNEL_CHUNK_UNITS):
        vectors = centred[:, chunk_start : chunk_start + _KERNEL_CHUNK_UNITS + len(lengths)]
        prefix_sums = np.cumsum(pad_units(vectors, 1, 0), axis=1)
        starts = np.arange(min(_KERNEL_CHUNK_UNITS, n_units - chunk_start))[:, None]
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
