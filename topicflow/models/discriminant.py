"""Linear discriminant analysis with shrinkage: the rule that turns clusters into a classifier."""

import numpy as np

from topicflow.models.partition import group_means


def fit_discriminant(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (features, groups) and biases whose sums are log-probabilities, up to a constant per text."""
    means, sizes = group_means(vectors, labels)
    residuals = vectors - means[labels]
    n, dimension = vectors.shape
    scatter = (residuals.T @ residuals / n).astype(np.float64)
    # With fewer texts than dimensions the scatter is mostly noise, and the rule tends to the nearest mean.
    shrinkage = max(0.3, dimension / (n + dimension))
    even = max(np.trace(scatter), 0.05) / dimension
    weights = np.linalg.solve((1 - shrinkage) * scatter + shrinkage * even * np.eye(dimension), means.T)
    return weights.astype(np.float32), (np.log(sizes) - np.sum(means.T * weights, axis=0) / 2).astype(np.float32)
