"""The rule that gives a text its topic: linear discriminant analysis of its vector plus naive Bayes on its words."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from topicflow.arrays import membership, softmax
from topicflow.clustering.partition import group_means
from topicflow.models.common.features import tfidf

_WORD_WEIGHT = 15.0
# While labels are still being revised, words count for less and neighbours have a say.
_REVISING_WORD_WEIGHT, _NEIGHBOUR_WEIGHT = 8.0, 5.0
_SMOOTHING = 0.3
_TEMPERATURES = 2.0 ** np.arange(1, 8.1, 0.25)


@dataclass(frozen=True)
class Classifier:
    """`weights` is (features, topics) and `word_weights` is (terms, topics)."""

    weights: np.ndarray
    biases: np.ndarray
    word_weights: np.ndarray
    temperature: float = 1.0

    def scores(self, vectors: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
        return vectors @ self.weights + self.biases + _damped(counts) @ self.word_weights

    def shares(self, vectors: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
        return softmax(self.scores(vectors, counts).astype(np.float64) / self.temperature)

    def calibrated(self, vectors: np.ndarray, counts: sparse.csr_matrix, graph: sparse.csr_matrix) -> "Classifier":
        """Soften the shares until they best predict the topics of each text's neighbours."""
        scores = self.scores(vectors, counts).astype(np.float64)
        votes = neighbour_votes(graph, scores.argmax(axis=1), scores.shape[1])
        losses = [-np.sum(votes * np.log(softmax(scores / t) + 1e-6)) for t in _TEMPERATURES]
        return replace(self, temperature=float(_TEMPERATURES[np.argmin(losses)]))


def fit_classifier(vectors: np.ndarray, counts: sparse.csr_matrix, labels: np.ndarray) -> Classifier:
    totals, prior = _word_totals(_damped(counts), labels)
    log_probabilities = np.log(totals + prior) - np.log(totals.sum(axis=1, keepdims=True) + prior.sum())
    word_weights = _WORD_WEIGHT * (log_probabilities - log_probabilities.mean(axis=0))
    return Classifier(*fit_discriminant(vectors, labels), np.ascontiguousarray(word_weights.T, np.float32))


def fit_discriminant(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases that give log-probabilities, up to a constant for each text."""
    means, sizes = group_means(vectors, labels)
    residuals = vectors - means[labels]
    n, dimension = vectors.shape
    scatter = (residuals.T @ residuals / n).astype(np.float64)
    # With fewer texts than dimensions the scatter is mostly noise, and the rule tends to the nearest mean.
    shrinkage = max(0.3, dimension / (n + dimension))
    even = max(np.trace(scatter), 0.05) / dimension
    weights = np.linalg.solve((1 - shrinkage) * scatter + shrinkage * even * np.eye(dimension), means.T)
    return weights.astype(np.float32), (np.log(sizes) - np.sum(means.T * weights, axis=0) / 2).astype(np.float32)


def revised(vectors: np.ndarray, counts: sparse.csr_matrix, graph: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Let each text change group on the evidence of the others, twice, unless that would empty a group."""
    words, n_groups = _damped(counts), labels.max() + 1
    for _ in range(2):
        weights, biases = fit_discriminant(vectors, labels)
        scores = vectors @ weights + biases + _REVISING_WORD_WEIGHT * _word_scores_without_self(words, labels)
        proposed = (scores + _NEIGHBOUR_WEIGHT * np.log(neighbour_votes(graph, labels, n_groups) + 0.05)).argmax(axis=1)
        if len(np.unique(proposed)) < n_groups:
            break
        labels = proposed
    return labels


def neighbour_votes(graph: sparse.csr_matrix, labels: np.ndarray, n_groups: int) -> np.ndarray:
    votes = (graph @ membership(labels, n_groups).T).toarray()
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)


def _damped(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Logarithmic counts of unit length, so that words weigh about the same in a title and in an article."""
    return tfidf(counts, np.ones(counts.shape[1], np.float32))


def _word_totals(words: sparse.csr_matrix, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals = (membership(labels, labels.max() + 1) @ words).toarray().astype(np.float64)
    overall = totals.sum(axis=0)
    return totals, _SMOOTHING * (overall + overall.mean() + 1e-9) / (2 * len(totals))


def _word_scores_without_self(words: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Naive Bayes log-likelihoods. A text is taken out of its own group, or its rare words would hold it there."""
    totals, prior = _word_totals(words, labels)
    lengths, masses = np.asarray(words.sum(axis=1)).ravel(), totals.sum(axis=1) + prior.sum()
    scores = words @ np.log(totals + prior).T - np.outer(lengths, np.log(masses))
    cells = words.tocoo()
    others = np.maximum(totals[labels[cells.row], cells.col] - cells.data, 0) + prior[cells.col]
    own = np.bincount(cells.row, cells.data * np.log(others), len(labels))
    scores[np.arange(len(labels)), labels] = own - lengths * np.log(masses[labels] - lengths)
    return scores
