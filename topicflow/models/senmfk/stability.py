"""Whether repeated factorisations find the same topics."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import silhouette_samples

from topicflow.arrays import unit_rows
from topicflow.models.senmfk.factorisation import factorise

# Each run scales every cell by a random factor this near to 1, so that a stable topic must survive some noise.
_NOISE = 0.015
# The steps of each run. There are many runs, so they are short; only the final fit takes `max_iter` steps.
_RUN_STEPS = 60
# Rounds of matching the runs' topics to the centroids, and moving the centroids.
_MATCHING_ROUNDS = 3
# A little of the mean is added to the median, which is all zeros where the runs share no term.
_MEAN_WEIGHT = 1e-3


@dataclass(frozen=True)
class Trial:
    """The result of factorising several times with one number of topics."""

    count: int
    # The topics that the runs agree on, as unit vectors of shape (count, terms).
    topics: np.ndarray
    # The mean silhouette of the least stable topic, from -1 to 1.
    stability: float
    # The relative reconstruction error of the best run.
    error: float

    @property
    def reported_stability(self) -> float:
        """The stability, rounded as it is stored and shown."""
        return round(self.stability, 4)


def try_count(matrix: sparse.csr_matrix, count: int, n_runs: int, seed: int) -> Trial:
    """Factorise a matrix of shape (rows, terms) `n_runs` times, and measure how well the topics agree."""
    rng = np.random.default_rng([seed, count])
    runs = []
    errors = []
    for _ in range(n_runs):
        topics, error = _perturbed_run(matrix, count, rng)
        runs.append(topics)
        errors.append(error)
    best_first = np.array(runs)[np.argsort(errors)]
    centres, stability = matched_topics(best_first)
    return Trial(count, centres, stability, min(errors))


def matched_topics(runs: np.ndarray) -> tuple[np.ndarray, float]:
    """Cluster unit vectors of shape (runs, topics, terms), so that each cluster has one topic from each run.

    Returns the clusters' centroids, and the mean silhouette of the worst cluster.
    """
    n_runs, n_topics, n_terms = runs.shape
    centres = runs[0]
    for _ in range(_MATCHING_ROUNDS):
        runs = np.array([_in_order_of(centres, run) for run in runs])
        centres = unit_rows(np.median(runs, axis=0) + _MEAN_WEIGHT * runs.mean(axis=0))
    if n_topics == 1:
        return centres, 1.0
    all_topics = runs.reshape(-1, n_terms).astype(np.float64)
    angles = np.arccos(np.clip(all_topics @ all_topics.T, -1, 1))
    np.fill_diagonal(angles, 0)
    clusters = np.tile(np.arange(n_topics), n_runs)
    silhouettes = silhouette_samples(angles, clusters, metric="precomputed").reshape(n_runs, n_topics)
    return centres, float(silhouettes.mean(axis=0).min())


def _in_order_of(centres: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Reorder topics to match the centroids one to one, with the greatest total similarity."""
    _, order = linear_sum_assignment(centres @ topics.T, maximize=True)
    return topics[order]


def _perturbed_run(matrix: sparse.csr_matrix, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Factorise a noisy copy of the matrix, and return its unit topics and relative error.

    The start is random. With a fixed one, nearly every count would look stable.
    """
    noisy = matrix.copy()
    noisy.data *= rng.uniform(1 - _NOISE, 1 + _NOISE, noisy.nnz).astype(np.float32)
    weights, topics = factorise(noisy, count, _RUN_STEPS, seed=int(rng.integers(2**31)))
    # |X - WH|² = |X|² - 2<X, WH> + |WH|², which avoids forming the dense product WH.
    inner_product = np.sum(weights * (noisy @ topics.T))
    squared_norm = np.sum((weights.T @ weights) * (topics @ topics.T))
    explained_share = (2 * inner_product - squared_norm) / np.sum(noisy.data**2)
    return unit_rows(topics), float(np.sqrt(max(0, 1 - explained_share)))
