"""Non-negative factorisation of TF-IDF stacked on word context."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning


def stack_context(weighted: sparse.csr_matrix, context: sparse.csr_matrix, weight: float) -> sparse.csr_matrix:
    """Put each word's context under the texts' TF-IDF, as one more document. Both have a column for each term.

    The contexts are scaled so that their norm is `weight` times that of the texts.
    """
    scale = weight * np.linalg.norm(weighted.data) / max(np.linalg.norm(context.data), 1e-9)
    return sparse.vstack([weighted, context * scale], "csr", np.float32)


def factorise(
    matrix: sparse.csr_matrix, count: int, steps: int, *, seed: int = 0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Factorise a matrix into weights (rows, count) and topics (count, terms), from the topics `start` or at random."""
    start_options = {"init": "random"} if start is None else {"init": "custom", "H": start, "W": matrix @ start.T}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        weights, topics, _ = non_negative_factorization(
            matrix, n_components=count, max_iter=steps, random_state=seed, **start_options
        )
    return weights, topics
