"""The topic classifier: linear discriminant analysis of a text's vector, plus naive Bayes on its words.

Throughout, `vectors` has shape (texts, dimensions), `counts` (texts, terms), `labels` (texts,) and the neighbour
`graph` (texts, texts).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from topicflow.models.clustering.partition import group_means
from topicflow.models.common.features import tfidf
from topicflow.support.arrays import membership, softmax

# The weight of naive Bayes beside the discriminant. It is large because word counts are scaled to unit length.
_WORD_WEIGHT = 15.0
# While labels are still being refined, words count for less, since the neighbours vote too.
_REFINING_WORD_WEIGHT = 8.0
# The weight of the logarithm of that vote.
_NEIGHBOUR_WEIGHT = 5.0
# Added to each cluster's share of the vote, so that a cluster with no vote is not ruled out.
_VOTE_SMOOTHING = 0.05
# How often texts may change cluster.
_REFINING_ROUNDS = 2
# The pseudo-counts of naive Bayes add up to this share of an average cluster's words.
_WORD_SMOOTHING = 0.3
# The covariance is shrunk at least this far towards a sphere, which keeps it invertible.
_MIN_SHRINKAGE = 0.3
# A floor on the total variance within clusters, which is zero where each cluster is one repeated vector.
_MIN_VARIANCE = 0.05
# The temperatures that calibration tries: from 2 to 256, four to each doubling.
_TEMPERATURES = 2.0 ** np.arange(1, 8.1, 0.25)


@dataclass(frozen=True)
class Classifier:
    """A linear classifier of texts into topics, on their vectors and their term counts."""

    # Shape (dimensions, topics).
    weights: np.ndarray
    # Shape (topics,).
    biases: np.ndarray
    # Shape (terms, topics).
    word_weights: np.ndarray
    # Scores are divided by this before the softmax. It changes the shares, and never the best topic.
    temperature: float = 1.0

    def scores(self, vectors: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
        """Return unnormalised log-probabilities, of shape (texts, topics)."""
        return vectors @ self.weights + self.biases + _log_counts(counts) @ self.word_weights

    def shares(self, vectors: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
        """Return probabilities, of shape (texts, topics)."""
        return softmax(self.scores(vectors, counts).astype(np.float64) / self.temperature)

    def calibrated(self, vectors: np.ndarray, counts: sparse.csr_matrix, graph: sparse.csr_matrix) -> "Classifier":
        """Return a copy with the temperature at which a text's shares best predict its neighbours' topics."""
        scores = self.scores(vectors, counts).astype(np.float64)
        votes = _neighbour_votes(graph, scores.argmax(axis=1), scores.shape[1])
        return replace(self, temperature=best_temperature(scores, votes))


def best_temperature(scores: np.ndarray, targets: np.ndarray) -> float:
    """Return the temperature at which scores best predict target shares. Both are of shape (texts, topics)."""
    # One more text of no topic in particular, as in Platt scaling. Without it, topics that never touch would
    # get the lowest temperature, and a text halfway between two of them a score of 1.
    n_texts, n_topics = targets.shape
    targets = (n_texts * targets + 1 / n_topics) / (n_texts + 1)
    cross_entropies = []
    for temperature in _TEMPERATURES:
        shares = softmax(scores / temperature)
        cross_entropies.append(-np.sum(targets * np.log(shares + 1e-6)))
    return float(_TEMPERATURES[np.argmin(cross_entropies)])


def fit_classifier(vectors: np.ndarray, counts: sparse.csr_matrix, labels: np.ndarray) -> Classifier:
    """Train an uncalibrated classifier on labelled texts."""
    totals, prior = _word_totals_and_prior(_log_counts(counts), labels)
    log_probabilities = np.log(totals + prior) - np.log(totals.sum(axis=1, keepdims=True) + prior.sum())
    word_weights = _WORD_WEIGHT * (log_probabilities - log_probabilities.mean(axis=0))
    weights, biases = fit_discriminant(vectors, labels)
    return Classifier(weights, biases, np.ascontiguousarray(word_weights.T, np.float32))


def fit_discriminant(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit linear discriminant analysis with shrinkage, and return its weights and biases.

    They have shapes (dimensions, clusters) and (clusters,), and give log-probabilities up to a constant for each text.
    """
    means, sizes = group_means(vectors, labels)
    residuals = vectors - means[labels]
    n_texts, dimension = vectors.shape
    covariance = (residuals.T @ residuals / n_texts).astype(np.float64)
    # With fewer texts than dimensions the covariance is mostly noise, and the classifier tends to the nearest mean.
    shrinkage = max(_MIN_SHRINKAGE, dimension / (n_texts + dimension))
    mean_variance = max(np.trace(covariance), _MIN_VARIANCE) / dimension
    shrunk = (1 - shrinkage) * covariance + shrinkage * mean_variance * np.eye(dimension)
    weights = np.linalg.solve(shrunk, means.T)
    biases = np.log(sizes) - np.sum(means.T * weights, axis=0) / 2
    return weights.astype(np.float32), biases.astype(np.float32)


def refine_labels(
    vectors: np.ndarray, counts: sparse.csr_matrix, graph: sparse.csr_matrix, labels: np.ndarray
) -> np.ndarray:
    """Move each text to the cluster that its vector, words and neighbours favour, unless a cluster would empty."""
    words = _log_counts(counts)
    n_clusters = labels.max() + 1
    for _ in range(_REFINING_ROUNDS):
        weights, biases = fit_discriminant(vectors, labels)
        vector_scores = vectors @ weights + biases
        word_scores = _REFINING_WORD_WEIGHT * _leave_one_out_word_scores(words, labels)
        neighbour_scores = _NEIGHBOUR_WEIGHT * np.log(_neighbour_votes(graph, labels, n_clusters) + _VOTE_SMOOTHING)
        proposed = (vector_scores + word_scores + neighbour_scores).argmax(axis=1)
        if len(np.unique(proposed)) < n_clusters:
            break
        labels = proposed
    return labels


def _neighbour_votes(graph: sparse.csr_matrix, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the share of each text's edge weight that leads to each cluster, of shape (texts, clusters)."""
    votes = (graph @ membership(labels, n_clusters).T).toarray()
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)


def _log_counts(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return logarithmic counts of unit length, so that words weigh about the same in a title and in an article."""
    return tfidf(counts, np.ones(counts.shape[1], np.float32))


def _word_totals_and_prior(words: sparse.csr_matrix, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's word totals, of shape (clusters, terms), and the pseudo-count of each term.

    Half of the pseudo-counts follow the terms' frequency in the corpus, and half are spread evenly.
    """
    totals = (membership(labels, labels.max() + 1) @ words).toarray().astype(np.float64)
    corpus_totals = totals.sum(axis=0)
    prior = _WORD_SMOOTHING * (corpus_totals + corpus_totals.mean() + 1e-9) / (2 * len(totals))
    return totals, prior


def _leave_one_out_word_scores(words: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Return naive Bayes log-likelihoods of shape (texts, clusters), with each text left out of its cluster.

    Otherwise a text's rare words would hold it where it is.
    """
    totals, prior = _word_totals_and_prior(words, labels)
    text_lengths = np.asarray(words.sum(axis=1)).ravel()
    cluster_lengths = totals.sum(axis=1) + prior.sum()
    scores = words @ np.log(totals + prior).T - np.outer(text_lengths, np.log(cluster_lengths))

    cells = words.tocoo()
    totals_without_text = np.maximum(totals[labels[cells.row], cells.col] - cells.data, 0) + prior[cells.col]
    log_numerators = np.bincount(cells.row, cells.data * np.log(totals_without_text), len(labels))
    log_denominators = text_lengths * np.log(cluster_lengths[labels] - text_lengths)
    scores[np.arange(len(labels)), labels] = log_numerators - log_denominators
    return scores
