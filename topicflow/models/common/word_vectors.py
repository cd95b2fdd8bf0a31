"""Which terms are worth embedding."""

import numpy as np
from scipy import sparse

from topicflow.arrays import largest

_MOST_TERMS = 8000


def common_terms(counts: sparse.csr_matrix) -> np.ndarray:
    """Columns of the terms in the most documents. Rare words make poor keywords and cost most of the time."""
    documents = counts.getnnz(axis=0)
    least = min(10, counts.shape[0] // 100)
    return np.sort(largest(documents, int(np.clip((documents >= least).sum(), 200, _MOST_TERMS))))
