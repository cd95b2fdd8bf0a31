"""Measures of where a model put the texts. `labels` give each text's position in the list of topics."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

Texts = Sequence[Sequence[str]]


def coverage(topics: Texts, texts: Texts, labels: np.ndarray) -> list[float]:
    """The share of each topic's texts that hold one of its words."""
    wanted = [set(words) for words in topics]
    holding = [not wanted[label].isdisjoint(words) for words, label in zip(texts, labels, strict=True)]
    return (
        np.bincount(labels, holding, len(topics)) / np.maximum(np.bincount(labels, minlength=len(topics)), 1)
    ).tolist()


def information_gain(topics: Texts, texts: Texts, labels: np.ndarray) -> list[float]:
    """Angelov 2020: over a topic's texts d and words w, the sum of P(d | w) ln(P(d, w) / (P(d) P(w)))."""
    totals, n_tokens = Counter(word for words in texts for word in words), sum(map(len, texts))
    wanted, gains = [set(words) for words in topics], [0.0] * len(topics)
    for words, label in zip(texts, labels, strict=True):
        for word, count in Counter(word for word in words if word in wanted[label]).items():
            gains[label] += float(count / totals[word] * np.log(count * n_tokens / (len(words) * totals[word])))
    return gains


def best_f1(classes: np.ndarray, found: np.ndarray, n_classes: int) -> np.ndarray:
    """For each class, its F1 with the found group that matches it best."""
    shared = np.zeros((n_classes, found.max() + 1))
    np.add.at(shared, (classes, found), 1)
    return (2 * shared / np.maximum(shared.sum(axis=1, keepdims=True) + shared.sum(axis=0), 1)).max(axis=1)


def agreement(true: Sequence[str], found: Sequence[int]) -> dict[str, float]:
    """With given labels. `purity` is harmonic purity (Amigó et al. 2009): the mean best F1, by size of class."""
    from sklearn import metrics

    classes, groups = (np.unique(values, return_inverse=True)[1] for values in (true, found))
    return {
        "ami": float(metrics.adjusted_mutual_info_score(classes, groups)),
        "nmi": float(metrics.normalized_mutual_info_score(classes, groups)),
        "ari": float(metrics.adjusted_rand_score(classes, groups)),
        "purity": float(best_f1(classes, groups, classes.max() + 1)[classes].mean()),
    }
