"""Exact nearest neighbours by cosine, and the graph that they make."""

import numpy as np
from scipy import sparse

from topicflow.arrays import unit_rows

_BLOCK_CELLS = 1 << 23


def nearest(vectors: np.ndarray, count: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Indices and similarities of shape (queries, count), nearest first. With no queries, each row's other rows."""
    asking = vectors if queries is None else queries
    count = min(count, len(vectors) - (queries is None))
    indices, similarities = np.zeros((len(asking), count), np.int64), np.zeros((len(asking), count), np.float32)
    step = max(1, _BLOCK_CELLS // len(vectors))
    for start in range(0, len(asking) if count else 0, step):
        block = asking[start : start + step] @ vectors.T
        if queries is None:
            np.fill_diagonal(block[:, start:], -np.inf)
        top = np.argpartition(block, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(block, top, axis=1), axis=1, kind="stable")
        indices[start : start + step] = top = np.take_along_axis(top, order, axis=1)
        similarities[start : start + step] = np.take_along_axis(block, top, axis=1)
    return indices, similarities


def neighbour_graph(vectors: np.ndarray, count: int) -> sparse.csr_matrix:
    """Symmetric adjacency; mutual neighbours weigh double. Small corpora get fewer neighbours."""
    n = len(vectors)
    indices, _ = nearest(vectors, min(count, max(2, round(np.sqrt(n) * 0.7))))
    ends = np.arange(n + 1) * indices.shape[1]
    directed = sparse.csr_matrix((np.ones(indices.size, np.float32), indices.ravel(), ends), shape=(n, n))
    return (directed + directed.T).tocsr().sorted_indices()


def smoothed(vectors: np.ndarray, graph: sparse.csr_matrix, steps: int) -> np.ndarray:
    """Average each vector with its neighbours, which draws clusters tight and leaves the gaps between them."""
    looped = graph + sparse.identity(len(vectors), np.float32, "csr")
    walk = sparse.diags(1 / np.asarray(looped.sum(axis=1)).ravel()) @ looped
    for _ in range(steps):
        vectors = walk @ vectors
    return unit_rows(vectors)
