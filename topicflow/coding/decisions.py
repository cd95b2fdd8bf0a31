"""Per-label decision thresholds, their precision and recall, and label co-occurrence.

`log_odds` and the boolean `truth` both have shape (documents, labels).
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit
from sklearn.metrics import precision_recall_fscore_support

# The thresholds tried, in log-odds: probabilities from about 0.002 to 0.98. Rare labels need the low ones.
_CANDIDATE_THRESHOLDS = np.arange(-6, 4, 0.1)
# A document within about this much log-odds of a threshold counts partly on each side, which smooths the F1 curve.
_SOFTNESS = 0.4
# A label with this many documents trusts its own F1 curve as much as the mean curve of all labels.
_PRIOR_DOCUMENTS = 20

SCORE_COLUMNS = ["label", "documents", "threshold", "precision", "recall", "f1"]
PAIR_COLUMNS = ["label", "other", "documents", "jaccard", "lift"]


def choose_thresholds(log_odds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Choose the log-odds at which each label has its best F1, of shape (labels,).

    A rare label has too few documents to choose well alone, so its F1 curve is drawn towards that of all labels.
    """
    f1_curves = np.array([_soft_f1(log_odds, truth, threshold) for threshold in _CANDIDATE_THRESHOLDS])
    mean_curve = f1_curves.mean(axis=1, keepdims=True)
    label_sizes = truth.sum(axis=0)
    blended_curves = label_sizes * f1_curves + _PRIOR_DOCUMENTS * mean_curve
    return _CANDIDATE_THRESHOLDS[blended_curves.argmax(axis=0)]


def _soft_f1(log_odds: np.ndarray, truth: np.ndarray, threshold: float) -> np.ndarray:
    """Each label's F1 at a threshold, from soft counts, so that a lucky gap between two documents does not decide."""
    predicted = expit((log_odds - threshold) / _SOFTNESS)
    true_positives = np.where(truth, predicted, 0).sum(axis=0)
    return 2 * true_positives / (predicted.sum(axis=0) + truth.sum(axis=0))


def held_out_decisions(log_odds: np.ndarray, truth: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Decide each fold's labels with thresholds that were chosen on the other folds, which flatters no score."""
    decisions = np.zeros(truth.shape, bool)
    for fold in np.unique(folds):
        held_out = folds == fold
        decisions[held_out] = log_odds[held_out] >= choose_thresholds(log_odds[~held_out], truth[~held_out])
    return decisions


def label_scores(labels: Sequence[str], decisions: np.ndarray, thresholds: np.ndarray, truth: np.ndarray) -> list[dict]:
    """A row of `SCORE_COLUMNS` for each label, commonest first. The threshold is given as a probability."""
    rows: list[dict] = []
    for column, label in enumerate(labels):
        has_label = truth[:, column]
        precision, recall, f1, _ = precision_recall_fscore_support(
            has_label, decisions[:, column], average="binary", zero_division=0
        )
        rows.append(
            {
                "label": label,
                "documents": int(has_label.sum()),
                "threshold": round(float(expit(thresholds[column])), 3),
                "precision": round(float(precision), 3),
                "recall": round(float(recall), 3),
                "f1": round(float(f1), 3),
            }
        )
    return sorted(rows, key=lambda row: -row["documents"])


def label_pairs(documents: Iterable[Sequence[str]]) -> list[dict]:
    """A row of `PAIR_COLUMNS` for each pair of labels that share a document, commonest first.

    `documents` gives each document's labels. `lift` is how many times as often a pair occurs as it would by chance.
    """
    label_counts = Counter[str]()
    pair_counts = Counter[tuple[str, str]]()
    n_documents = 0
    for labels in documents:
        label_counts.update(labels)
        pair_counts.update(combinations(sorted(labels), 2))
        n_documents += 1

    rows: list[dict] = []
    for (label, other), n_both in pair_counts.items():
        n_either = label_counts[label] + label_counts[other] - n_both
        lift = n_both * n_documents / label_counts[label] / label_counts[other]
        rows.append(
            {
                "label": label,
                "other": other,
                "documents": n_both,
                "jaccard": round(n_both / n_either, 3),
                "lift": round(lift, 2),
            }
        )
    return sorted(rows, key=lambda row: (-row["documents"], row["label"], row["other"]))
