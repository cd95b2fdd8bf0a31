"""From log-odds to labels: a threshold for each, how well they do, and which labels occur together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit
from sklearn.metrics import precision_recall_fscore_support

_CANDIDATES = np.arange(-6, 4, 0.1)
_SOFTNESS = 0.4
# A label with this many documents trusts its own evidence as much as that of all labels together.
_ENOUGH = 20

SCORE_COLUMNS = ["label", "documents", "threshold", "precision", "recall", "f1"]
PAIR_COLUMNS = ["label", "other", "documents", "jaccard", "lift"]


def choose_thresholds(odds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the log-odds of best F1. Soft counts keep a lucky gap between two documents from deciding."""
    sizes, curves = truth.sum(axis=0), []
    for candidate in _CANDIDATES:
        given = expit((odds - candidate) / _SOFTNESS)
        curves.append(2 * (given * truth).sum(axis=0) / (given.sum(axis=0) + sizes))
    return _CANDIDATES[(sizes * np.array(curves) + _ENOUGH * np.mean(curves, axis=1, keepdims=True)).argmax(axis=0)]


def label_scores(labels: Sequence[str], odds: np.ndarray, thresholds: np.ndarray, truth: np.ndarray) -> list[dict]:
    rows = []
    for label, own, threshold, has_label in zip(labels, odds.T, thresholds, truth.T, strict=True):
        scores = precision_recall_fscore_support(has_label, own >= threshold, average="binary", zero_division=0)[:3]
        figures = [round(float(figure), 3) for figure in (expit(threshold), *scores)]
        rows.append(dict(zip(SCORE_COLUMNS, [label, int(has_label.sum()), *figures], strict=True)))
    return sorted(rows, key=lambda row: -row["documents"])


def label_pairs(documents: Iterable[Sequence[str]]) -> list[dict]:
    """Commonest first. `lift` is how many times as often a pair occurs as it would by chance."""
    alone, together, total = Counter[str](), Counter[tuple[str, str]](), 0
    for labels in documents:
        alone.update(labels)
        together.update(combinations(sorted(labels), 2))
        total += 1
    rows = (
        [a, b, n, round(n / (alone[a] + alone[b] - n), 3), round(n * total / alone[a] / alone[b], 2)]
        for (a, b), n in sorted(together.items(), key=lambda item: (-item[1], item[0]))
    )
    return [dict(zip(PAIR_COLUMNS, row, strict=True)) for row in rows]
