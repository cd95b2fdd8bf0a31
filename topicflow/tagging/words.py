"""The evidence of words for each label: one-vs-rest linear SVMs on TF-IDF."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from topicflow.models.common.features import tfidf

# The SVM's C, at scikit-learn's default.
_SVM_C = 1.0
# Looser than the default, since an SVM is fitted for every label in every fold.
_SVM_TOLERANCE = 0.01
# Terms are scaled by this power of their log-count ratio: halfway between a plain SVM, at 0, and NBSVM, at 1.
_RATIO_POWER = 0.5


@dataclass(frozen=True)
class WordClassifier:
    """A linear classifier for each label, on TF-IDF. The fields' names are stored in a tagger's file."""

    # (terms,)
    idf: np.ndarray
    # (terms, labels)
    weights: np.ndarray
    # (labels,)
    biases: np.ndarray

    def scores(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Each label's decision value, of shape (texts, labels), from counts of shape (texts, terms)."""
        return tfidf(counts, self.idf) @ self.weights + self.biases


def fit_word_classifier(counts: sparse.csr_matrix, truth: np.ndarray, idf: np.ndarray) -> WordClassifier:
    """Fit an SVM for each label. `counts` is (documents, terms), and the boolean `truth` is (documents, labels)."""
    features = tfidf(counts, idf).astype(np.float64)
    n_terms = counts.shape[1]
    n_labels = truth.shape[1]
    weights = np.zeros((n_terms, n_labels), np.float32)
    biases = np.zeros(n_labels, np.float32)
    for label in range(n_labels):
        weights[:, label], biases[label] = _fit_one_label(features, truth[:, label])
    return WordClassifier(idf, weights, biases)


def _fit_one_label(features: sparse.csr_matrix, has_label: np.ndarray) -> tuple[np.ndarray, float]:
    """The term weights and bias of one label's SVM. A label that all documents have, or none, gets only a bias."""
    if has_label.all():
        return np.zeros(features.shape[1]), 1.0
    if not has_label.any():
        return np.zeros(features.shape[1]), -1.0
    scales = _term_scales(features, has_label)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm = LinearSVC(C=_SVM_C, class_weight="balanced", tol=_SVM_TOLERANCE, random_state=0)
        svm.fit(features @ sparse.diags(scales), has_label)
    return svm.coef_[0] * scales, svm.intercept_[0]


def _term_scales(features: sparse.csr_matrix, has_label: np.ndarray) -> np.ndarray:
    """A scale for each term that grows with how much likelier the term is on one side of the label.

    As in NBSVM (Wang and Manning 2012), the SVM is then penalised less for relying on such terms.
    """
    # Document frequencies, with add-one smoothing.
    inside = features[has_label].getnnz(axis=0) + 1.0
    outside = features[~has_label].getnnz(axis=0) + 1.0
    log_ratios = np.log(inside / inside.sum() * outside.sum() / outside)
    return np.abs(log_ratios) ** _RATIO_POWER
