"""The evidence of words for each label: a linear SVM on TF-IDF."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from topicflow.models.common.features import tfidf

_COST = 1.0
_RATIO_POWER = 0.5


@dataclass(frozen=True)
class WordRule:
    """`weights` is (terms, labels)."""

    idf: np.ndarray
    weights: np.ndarray
    biases: np.ndarray

    def scores(self, counts: sparse.csr_matrix) -> np.ndarray:
        return tfidf(counts, self.idf) @ self.weights + self.biases


def fit_word_rule(counts: sparse.csr_matrix, truth: np.ndarray, idf: np.ndarray) -> WordRule:
    weighted = tfidf(counts, idf).astype(np.float64)
    fitted = [_separate(weighted, has_label) for has_label in truth.T]
    weights, biases = (np.array(part, np.float32) for part in zip(*fitted, strict=True))
    return WordRule(idf, np.ascontiguousarray(weights.T), biases)


def _separate(weighted: sparse.csr_matrix, has_label: np.ndarray) -> tuple[np.ndarray, float]:
    if has_label.all() or not has_label.any():
        return np.zeros(weighted.shape[1]), 1.0 if has_label.any() else -1.0
    # As in NBSVM (Wang and Manning 2012), a word that is far likelier on one side is cheaper to lean on.
    inside, outside = (weighted[rows].getnnz(axis=0) + 1.0 for rows in (has_label, ~has_label))
    scales = np.abs(np.log(inside / inside.sum() * outside.sum() / outside)) ** _RATIO_POWER
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm = LinearSVC(C=_COST, class_weight="balanced", tol=0.01, random_state=0)
        svm.fit(weighted @ sparse.diags(scales), has_label)
    return svm.coef_[0] * scales, svm.intercept_[0]
