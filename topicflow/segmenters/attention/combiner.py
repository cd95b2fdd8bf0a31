"""The combiner: a small network that weighs the transformer's odds against the wording networks'.

The transformer alone says how many boundaries a document has, since on a new kind of text the wording networks know
only where they lie. Trained weights depend on the order of the features, and on every constant here.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from topicflow.segmenters.layout import find_paragraphs
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.similarity import similarity_across_gaps

# `combiner_features` ends with this many features of the whole document.
N_DOCUMENT_FEATURES = 4

# Log-odds are cut off here, and then shifted and halved to the size of the other features.
_MAX_LOG_ODDS = 9
LOG_ODDS_SHIFT = 2
LOG_ODDS_DIVISOR = 2

# Added to an expected number of boundaries, so that its logarithm stays moderate in a text of one topic.
_MIN_EXPECTED = 0.3

# The transformer gives the logarithms of these at about zero: one boundary in 20 gaps, and 4.5 in a document.
_TYPICAL_LOG_RATE = -3
_TYPICAL_LOG_COUNT = 1.5

# A larger count looks like the largest that is common in training.
_MAX_COUNT = 25

# The probability of a typical boundary, as the transformer gives it.
_TYPICAL_SHARPNESS = 0.25

# Short units have unreliable vectors. A unit's weight in its paragraph grows up to this many tokens.
_FULL_WEIGHT_TOKENS = 30

# The text on the two sides of a paragraph break is compared over these numbers of paragraphs.
_PARAGRAPH_WINDOWS = (1, 2)

# Added to a standard deviation, so that standardising a flat curve does not magnify its noise.
_MIN_SPREAD = 0.05

# How many features describe the paragraphs, so that a text without them gets as many columns of zeros.
_N_PARAGRAPH_FEATURES = 6

# The column of the log-odds for a window of three gaps.
_THREE_GAPS = 2


def combiner_features(units: Units, transformer: np.ndarray, wording: np.ndarray, *, read_vectors: bool) -> np.ndarray:
    """Return the combiner's input, of shape (units, features).

    `transformer` and `wording` are log-odds of shape (units, window widths). `read_vectors` says whether the
    transformer could read this encoder's vectors.
    """
    transformer = transformer.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    wording = wording.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    gap_probabilities = expit(transformer[1:, 0])
    expected = gap_probabilities.sum() + _MIN_EXPECTED
    wording = wording + np.log(expected / (expit(wording[1:, 0]).sum() + _MIN_EXPECTED))
    sharpness = np.square(gap_probabilities).sum() / expected
    of_document = [
        np.log(expected / len(units)) - _TYPICAL_LOG_RATE,
        np.log(min(expected, _MAX_COUNT)) - _TYPICAL_LOG_COUNT,
        sharpness / _TYPICAL_SHARPNESS - 1,
        0.0 if read_vectors else 1.0,
    ]
    blocks = [
        (np.hstack([transformer, wording]) + LOG_ODDS_SHIFT) / LOG_ODDS_DIVISOR,
        _paragraph_features(units, transformer),
        np.tile(of_document, (len(units), 1)),
    ]
    return np.hstack(blocks, dtype=np.float32)


def combine(tensors: Mapping[str, Any], features: Any) -> Any:
    """Return the log-odds of a boundary in each window around each gap. It takes NumPy arrays or torch tensors."""
    hidden = (features @ tensors["hidden"] + tensors["hidden_bias"]).clip(min=0)
    return features @ tensors["direct"] + hidden @ tensors["output"] + tensors["output_bias"]


def _paragraph_features(units: Units, transformer: np.ndarray) -> np.ndarray:
    """Say whether each unit begins a paragraph, and if so how far the text changes there."""
    starts = find_paragraphs(units)
    if starts is None:
        return np.zeros((len(units), _N_PARAGRAPH_FEATURES))
    weights = np.sqrt(np.minimum(units.tokens, _FULL_WEIGHT_TOKENS) / _FULL_WEIGHT_TOKENS)
    centred = (units.vectors - units.vectors.mean(axis=0)) * weights[:, None]
    paragraph_vectors = np.add.reduceat(centred, [0, *np.flatnonzero(starts)])
    paragraph_ids = np.cumsum(starts)

    features = [starts, ~starts, starts * -np.log(starts.mean())]
    for size in _PARAGRAPH_WINDOWS:
        similarity = similarity_across_gaps(paragraph_vectors, size)
        standardised = (similarity - similarity[1:].mean()) / (similarity[1:].std() + _MIN_SPREAD)
        features.append(starts * standardised[paragraph_ids])
    # The transformer does not see paragraphs, so its odds at the gaps next to a break belong to the break.
    features.append(starts * (transformer[:, _THREE_GAPS] - transformer[:, 0]))
    return np.column_stack(features)
