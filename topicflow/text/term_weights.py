"""Weights that say which terms mark out a group of texts."""

import numpy as np
from scipy import sparse

from topicflow.arrays import membership

# Added to every log ratio, so that terms rank by frequency where none is distinctive, as when there is one group.
_FREQUENCY_TIE_BREAK = 1e-3


def document_frequencies(counts: sparse.csr_matrix, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """How many texts of each group have each term, of shape (groups, terms).

    `counts` is (texts, terms), and `labels` gives each text's group, or -1 for none.
    """
    presence = (counts > 0).astype(np.float32)
    return (membership(labels, n_groups) @ presence).toarray()


def distinctiveness(counts: sparse.csr_matrix, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """How well each term marks out each group, of shape (groups, terms).

    It is p(term | group) ln(p(term | group) / p(term)), and near 0 for a term that is no commoner in the group than
    overall. Probabilities are shares of texts, so that one long text cannot set a keyword. `counts` is
    (texts, terms), and `labels` gives each text's group, or -1 for none.
    """
    sizes = np.bincount(labels[labels >= 0], minlength=n_groups)
    share_in_group = document_frequencies(counts, labels, n_groups) / np.maximum(sizes, 1)[:, None]
    share_overall = np.maximum(counts.getnnz(axis=0), 1) / counts.shape[0]
    log_ratio = np.log(np.maximum(share_in_group / share_overall, 1))
    return share_in_group * (log_ratio + _FREQUENCY_TIE_BREAK)
