"""Which terms are worth embedding. Rare words make poor keywords, and would cost most of the time."""

import numpy as np
from scipy import sparse

from topicflow.arrays import largest

# A term in this many documents is common. In a small corpus, one document in a hundred is enough.
_COMMON_DOCUMENT_FREQUENCY = 10
# At least this many terms are kept, common or not, so that every topic has keywords to choose from.
_MIN_TERMS = 200
# This bounds the time spent in the encoder.
_MAX_TERMS = 8000


def common_terms(counts: sparse.csr_matrix) -> np.ndarray:
    """Return, in order, the columns of counts of shape (texts, terms) with the highest document frequency."""
    document_frequency = counts.getnnz(axis=0)
    threshold = min(_COMMON_DOCUMENT_FREQUENCY, counts.shape[0] // 100)
    n_common = np.count_nonzero(document_frequency >= threshold)
    n_kept = int(np.clip(n_common, _MIN_TERMS, _MAX_TERMS))
    return np.sort(largest(document_frequency, n_kept))
