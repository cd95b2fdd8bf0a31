"""Coherence from co-occurrence (Röder, Both and Hinneburg 2015), with gensim's windows and smoothing.

Each measure takes `joint`, of shape (words, words): the share of windows that hold both words of each pair. Its
diagonal is the share that hold each word.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from topicflow.metrics.cooccurrence import find_occurrences, window_probabilities

# Added to a joint probability, so that a pair that never co-occurs has a finite logarithm. The value is gensim's.
_EPSILON = 1e-12
# Prevents a division by zero, and is far below any real probability.
_SMALLEST_DIVISOR = 1e-300


def npmi(joint: np.ndarray) -> float:
    """The mean normalised pointwise mutual information of a topic's pairs of words, from -1 to 1."""
    return _mean_over_pairs(_npmi_matrix(joint))


def c_v(joint: np.ndarray) -> float:
    """The C_v coherence: the mean cosine between each word's vector of NPMI values and the sum of those vectors.

    A word that the reference lacks has a cosine of 0.
    """
    in_reference = np.diag(joint) > 0
    word_vectors = _npmi_matrix(joint)[np.ix_(in_reference, in_reference)]
    topic_vector = word_vectors.sum(axis=0)
    norms = np.linalg.norm(word_vectors, axis=1) * np.linalg.norm(topic_vector)
    cosines = word_vectors @ topic_vector / np.maximum(norms, _EPSILON)
    return float(cosines.sum() / len(joint))


def uci(joint: np.ndarray) -> float:
    """The UCI coherence: the mean pointwise mutual information of a topic's pairs of words."""
    return _mean_over_pairs(_log_ratios(joint, _joint_if_independent(joint)))


def umass(joint: np.ndarray) -> float:
    """The UMass coherence: the mean log-probability of each word, given each word ranked above it."""
    marginals = np.diag(joint)[:, None]
    return _mean_over_pairs(_log_ratios(joint, marginals))


def _joint_if_independent(joint: np.ndarray) -> np.ndarray:
    """P(a) P(b) for each pair of words. It is 0 where the reference lacks either word."""
    marginals = np.diag(joint)
    return np.outer(marginals, marginals)


def _npmi_matrix(joint: np.ndarray) -> np.ndarray:
    """The NPMI of each pair: -1 if the reference lacks either word, and 0 if the pair is in every window."""
    independent = _joint_if_independent(joint)
    smoothed = joint + _EPSILON
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(smoothed / independent) / -np.log(smoothed)
    values[joint >= 1] = 0.0
    values[independent == 0] = -1.0
    return values


def _log_ratios(joint: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """The logarithm of `joint / divisors`, or the least that smoothing allows if the reference lacks either word."""
    both_in_reference = _joint_if_independent(joint) > 0
    ratios = (joint + _EPSILON) / np.maximum(divisors, _SMALLEST_DIVISOR)
    return np.where(both_in_reference, np.log(ratios), np.log(_EPSILON))


def _mean_over_pairs(values: np.ndarray) -> float:
    """The mean of a square matrix above its diagonal."""
    return float(values[np.triu_indices(len(values), 1)].mean())


@dataclass(frozen=True)
class Measure:
    """A coherence formula and the window that it counts in: a number of tokens, or None for the whole document."""

    formula: Callable[[np.ndarray], float]
    window: int | None


# The windows are gensim's defaults.
MEASURES = {
    "npmi": Measure(npmi, window=10),
    "c_v": Measure(c_v, window=110),
    "uci": Measure(uci, window=10),
    "umass": Measure(umass, window=None),
}


class Reference:
    """A reference corpus, searched once for the words of some topics so that every measure can share the result.

    A term with spaces in it matches a run of words.
    """

    def __init__(self, topics: Sequence[Sequence[str]], texts: Sequence[Sequence[str]]) -> None:
        distinct_words = dict.fromkeys(chain.from_iterable(topics))
        word_ids = {word: position for position, word in enumerate(distinct_words)}
        self.occurrences = find_occurrences(texts, word_ids)
        self.topic_word_ids = [np.array([word_ids[word] for word in words], np.int64) for words in topics]

    def coherence(self, name: str) -> list[float]:
        """Each topic's coherence by the named measure. A topic of fewer than two words scores 0."""
        measure = MEASURES[name]
        joints = window_probabilities(self.occurrences, measure.window, self.topic_word_ids)
        return [measure.formula(joint) if len(joint) > 1 else 0.0 for joint in joints]

    def missing(self) -> list[float]:
        """How many of each topic's words the corpus lacks."""
        frequencies = np.bincount(self.occurrences.word, minlength=self.occurrences.n_words)
        return [float(np.count_nonzero(frequencies[word_ids] == 0)) for word_ids in self.topic_word_ids]
