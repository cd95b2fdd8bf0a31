"""Small array functions that several stages share."""

import numpy as np
from scipy import sparse

# Dividing by at least this keeps a zero row from becoming NaN.
_MIN_NORM = 1e-12


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A zero row stays zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(norms, _MIN_NORM)


def membership(labels: np.ndarray, n_groups: int, weights: np.ndarray | None = None) -> sparse.csc_matrix:
    """Build the sparse (groups, rows) matrix that says which rows are in each group.

    Its product with a table sums that table's rows by group. `labels` and `weights` have shape (rows,).
    Label -1 is in no group.
    """
    if labels.max(initial=-1) >= n_groups:
        raise ValueError(f"There is a label {labels.max()} among {n_groups} groups.")
    is_member = labels >= 0
    values = np.ones(len(labels), np.float32) if weights is None else weights.astype(np.float32)
    # Built by columns, it needs no sort, which counts in every step of k-means.
    column_starts = np.append(0, np.cumsum(is_member))
    return sparse.csc_matrix((values[is_member], labels[is_member], column_starts), shape=(n_groups, len(labels)))


def centroids(vectors: np.ndarray, labels: np.ndarray, n_groups: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return each group's mean vector, scaled to length 1.

    `vectors` has shape (rows, dimension), `labels` and `weights` (rows,), and the result (groups, dimension).
    """
    return unit_rows(membership(labels, n_groups, weights) @ vectors)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn (rows, classes) scores into probabilities that sum to 1 in each row."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` largest of the 1-D `values`, largest first, with ties in index order."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")[:count]
    # Only the values that can be among them are sorted. Written this way, the test keeps NaN, which sorts last.
    contenders = np.flatnonzero(~(-values > np.partition(-values, count - 1)[count - 1]))
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def best_f1(classes: np.ndarray, clusters: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's F1 with the cluster that matches it best, of shape (n_classes,). Both arrays are (texts,)."""
    contingency = np.zeros((n_classes, clusters.max() + 1))
    np.add.at(contingency, (classes, clusters), 1)
    class_sizes = contingency.sum(axis=1, keepdims=True)
    cluster_sizes = contingency.sum(axis=0)
    f1 = 2 * contingency / np.maximum(class_sizes + cluster_sizes, 1)
    return f1.max(axis=1)
