"""The network's input: features of each unit and the gap before it, which suit any encoder and language.

Trained weights depend on the order of the features, and on every constant here but the chunk size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from topicflow.arrays import unit_rows
from topicflow.segmenters.attention.change_points import change_point_features
from topicflow.segmenters.attention.cues import pause_features, speaker_features, surface_features
from topicflow.segmenters.attention.lexical import hashed_tfidf
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.similarity import cosines, pad_units, window_sums_by_size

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
        *change_point_features(centred_embeddings * weights),
        *change_point_features(centred_tfidf * weights),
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
