"""Small array functions that several stages share."""

import numpy as np
from scipy import sparse


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A zero row stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def membership(labels: np.ndarray, n_groups: int, weights: np.ndarray | None = None) -> sparse.csr_matrix:
    """A (groups, rows) matrix whose product with a table sums that table's rows by group. Label -1 is in no group."""
    rows = np.flatnonzero(labels >= 0)
    values = np.ones(len(rows), np.float32) if weights is None else weights[rows].astype(np.float32)
    return sparse.csr_matrix((values, (labels[rows], rows)), shape=(n_groups, len(labels)))


def centroids(vectors: np.ndarray, labels: np.ndarray, n_groups: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The unit-length mean direction of each group."""
    return unit_rows(membership(labels, n_groups, weights) @ vectors)


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Indices of the largest values, largest first, with ties in index order."""
    return np.argsort(-values, kind="stable")[:count]
