"""Coherence from co-occurrence (Röder, Both and Hinneburg 2015), with gensim's windows and smoothing."""

from collections.abc import Callable, Sequence

import numpy as np

from topicflow.metrics.cooccurrence import find_occurrences, window_probabilities

_EPSILON = 1e-12


def _npmi_matrix(joint: np.ndarray) -> np.ndarray:
    """A pair with a word that the reference lacks scores -1. A pair that is in every window scores 0."""
    single = np.diag(joint)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log((joint + _EPSILON) / np.outer(single, single)) / -np.log(joint + _EPSILON)
    return np.where(np.outer(single, single) == 0, -1.0, np.where(joint >= 1, 0.0, values))


def npmi(joint: np.ndarray) -> float:
    return float(_npmi_matrix(joint)[np.triu_indices(len(joint), 1)].mean())


def c_v(joint: np.ndarray) -> float:
    """A word that the reference lacks has a cosine of 0 to its topic."""
    known = np.diag(joint) > 0
    contexts = _npmi_matrix(joint)[np.ix_(known, known)]
    whole = contexts.sum(axis=0)
    cosines = contexts @ whole / np.maximum(np.linalg.norm(contexts, axis=1) * np.linalg.norm(whole), _EPSILON)
    return float(cosines.sum() / len(joint))


def _log_ratios(joint: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """With a word that the reference lacks, a pair gets the lowest value that the smoothing allows."""
    single = np.diag(joint)
    return np.where(
        np.outer(single, single) > 0, np.log((joint + _EPSILON) / np.maximum(expected, 1e-300)), np.log(_EPSILON)
    )


def uci(joint: np.ndarray) -> float:
    return float(_log_ratios(joint, np.outer(np.diag(joint), np.diag(joint)))[np.triu_indices(len(joint), 1)].mean())


def umass(joint: np.ndarray) -> float:
    """Each word given each one ranked above it."""
    return float(_log_ratios(joint, np.diag(joint)[:, None])[np.triu_indices(len(joint), 1)].mean())


# Each measure, with its window in tokens; None is the whole document.
MEASURES: dict[str, tuple[Callable[[np.ndarray], float], int | None]] = {
    "npmi": (npmi, 10),
    "c_v": (c_v, 110),
    "uci": (uci, 10),
    "umass": (umass, None),
}


class Reference:
    """Some word lists, located once in a corpus. A term with spaces in it is found as a run of words."""

    def __init__(self, topics: Sequence[Sequence[str]], texts: Sequence[Sequence[str]]) -> None:
        index = {word: i for i, word in enumerate(dict.fromkeys(word for words in topics for word in words))}
        self.found = find_occurrences(texts, index)
        self.ids = [np.array([index[word] for word in words], np.int64) for words in topics]

    def coherence(self, name: str) -> list[float]:
        """A list of fewer than two words has no pair, and scores 0."""
        measure, window = MEASURES[name]
        return [
            measure(joint) if len(joint) > 1 else 0.0 for joint in window_probabilities(self.found, window, self.ids)
        ]

    def missing(self) -> list[float]:
        """How many of each list's words the corpus lacks."""
        absent = np.bincount(self.found.word, minlength=self.found.n_words) == 0
        return [float(absent[ids].sum()) for ids in self.ids]
