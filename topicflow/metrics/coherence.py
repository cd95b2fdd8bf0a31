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


# Each measure, with its window in tokens.
MEASURES: dict[str, tuple[Callable[[np.ndarray], float], int | None]] = {"npmi": (npmi, 10), "c_v": (c_v, 110)}


def coherence(
    topics: Sequence[Sequence[str]], reference: Sequence[Sequence[str]], measures: Sequence[str]
) -> dict[str, list[float]]:
    """Each measure's value for each list of words. A list of fewer than two words has no pair, and scores 0."""
    index = {word: i for i, word in enumerate(dict.fromkeys(word for words in topics for word in words))}
    found = find_occurrences(reference, index)
    ids = [np.array([index[word] for word in words], np.int64) for words in topics]
    values = {}
    for name in measures:
        measure, window = MEASURES[name]
        values[name] = [measure(joint) if len(joint) > 1 else 0.0 for joint in window_probabilities(found, window, ids)]
    return values
