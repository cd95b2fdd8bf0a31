"""The ensemble: a small combiner network, stacked on the odds of the transformer and of the wording networks.

The transformer alone says how many boundaries a document has, since on a new kind of text the wording networks know
only where they lie. Trained weights depend on the order of the combiner's features, and on their constants.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from topicflow.segmentation.methods.attention.picture import PICTURE_PREFIX
from topicflow.segmentation.methods.attention.wording import Wording, WordingNetworks
from topicflow.segmentation.methods.layout import find_paragraphs
from topicflow.segmentation.methods.protocol import Units, similarity_across_gaps

# Files of weights hold these names, and others that begin with the two prefixes.
_VOCABULARY = "ensemble.vocabulary"
_WORDING_PREFIX = "ensemble.wording."
_COMBINER_PREFIX = "ensemble.combiner."
_USES_LENGTH_PRIOR = "ensemble.uses_length_prior"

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


@dataclass(frozen=True)
class Ensemble:
    """The networks that are combined with the transformer.

    Attributes:
        wording: The wording networks.
        combiner: The weights of the combiner.
        uses_length_prior: Whether the number of cuts is drawn towards the usual one for a document's length. Weights
            that were adapted to one kind of text have learned its own number.

    """

    wording: WordingNetworks
    combiner: Mapping[str, np.ndarray]
    uses_length_prior: bool

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray]) -> "Ensemble | None":
        """Pick the ensemble out of a file's tensors. Return None if the file holds a transformer alone."""
        if _VOCABULARY not in tensors:
            return None
        wording = WordingNetworks(tensors[_VOCABULARY], _with_prefix(tensors, _WORDING_PREFIX))
        return cls(wording, _with_prefix(tensors, _COMBINER_PREFIX), bool(tensors[_USES_LENGTH_PRIOR][0]))

    def as_tensors(self) -> dict[str, np.ndarray]:
        """Return the ensemble as a file holds it. The wording networks are large, so they have half precision."""
        tensors = {_VOCABULARY: self.wording.vocabulary, _USES_LENGTH_PRIOR: np.array([self.uses_length_prior])}
        for name, array in self.wording.tensors.items():
            tensors[_WORDING_PREFIX + name] = array.astype(np.float16)
        for name, array in self.combiner.items():
            tensors[_COMBINER_PREFIX + name] = array
        return tensors

    def log_odds(self, units: Units, transformer: np.ndarray, wording: Wording, *, read_vectors: bool) -> np.ndarray:
        """Improve the transformer's log-odds for one document. Both have shape (units, window widths)."""
        by_wording = self.wording.log_odds(wording).mean(axis=0)
        features = combiner_features(units, transformer, by_wording, read_vectors=read_vectors)
        log_odds = combine(self.combiner, features)
        if self.uses_length_prior:
            return log_odds + length_prior_shift(log_odds[:, 0], units.texts)
        return log_odds


def transformer_tensors(tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a file's tensors without the ensemble's or the picture's."""
    return {name: array for name, array in tensors.items() if not name.startswith(("ensemble.", PICTURE_PREFIX))}


def _with_prefix(tensors: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(prefix): array.astype(np.float32)
        for name, array in tensors.items()
        if name.startswith(prefix)
    }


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


def length_prior_shift(gap_log_odds: np.ndarray, texts: list[str]) -> float:
    """Return the shift of a document's log-odds that draws its number of segments towards a prior.

    Authors make about as many segments in any kind of document of a given length. The prior's constants were chosen
    on kinds of text that were left out of training.
    """
    n_bytes = sum(len(text.encode("utf-8", "replace")) for text in texts)
    usual_count = _REFERENCE_SEGMENTS * (n_bytes / _REFERENCE_BYTES) ** _LENGTH_EXPONENT
    usual_count = max(1, usual_count, n_bytes / _MAX_MEAN_SEGMENT_BYTES)
    expected_count = 1 + expit(gap_log_odds[1:]).sum()
    return float(np.clip(_PRIOR_WEIGHT * np.log(usual_count / expected_count), -_MAX_SHIFT, _MAX_SHIFT))
