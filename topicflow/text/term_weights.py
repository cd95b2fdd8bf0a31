"""Which terms mark out a group of texts."""

import numpy as np
from scipy import sparse

from topicflow.arrays import membership


def document_frequencies(counts: sparse.csr_matrix, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """How many texts of each group hold each term, of shape (groups, terms)."""
    return (membership(labels, n_groups) @ (counts > 0).astype(np.float32)).toarray()


def distinctiveness(counts: sparse.csr_matrix, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """p(term | group) ln(p(term | group) / p(term)), counted by text, so that one long text cannot set a keyword."""
    sizes = np.bincount(labels[labels >= 0], minlength=n_groups)
    inside = document_frequencies(counts, labels, n_groups) / np.maximum(sizes, 1)[:, None]
    overall = np.maximum(counts.getnnz(axis=0), 1) / counts.shape[0]
    # The small constant ranks by frequency where nothing is distinctive, as when there is one group.
    return inside * (np.log(np.maximum(inside / overall, 1)) + 1e-3)
