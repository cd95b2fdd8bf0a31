"""Exact nearest neighbours by cosine, and the graph that they make."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from scipy import sparse

from topicflow.arrays import unit_rows

_BLOCK_CELLS, _GPU_BLOCK_CELLS = 1 << 23, 1 << 26
_GROUP = 16
_device = ContextVar("device", default="cpu")


@contextmanager
def searching_on(device: str) -> Iterator[None]:
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def nearest(vectors: np.ndarray, count: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Indices and similarities of shape (queries, count), nearest first. With no queries, each row's other rows."""
    asking = vectors if queries is None else queries
    count = min(count, len(vectors) - (queries is None))
    if count and len(asking) and _device.get() != "cpu":
        return nearest_with_torch(vectors, count, queries, _device.get())
    indices, similarities = np.zeros((len(asking), count), np.int64), np.zeros((len(asking), count), np.float32)
    step, padded = max(1, _BLOCK_CELLS // len(vectors)), np.pad(vectors, ((0, -len(vectors) % _GROUP), (0, 0)))
    for start in range(0, len(asking) if count else 0, step):
        block = asking[start : start + step] @ padded.T
        block[:, len(vectors) :] = -np.inf
        if queries is None:
            np.fill_diagonal(block[:, start:], -np.inf)
        indices[start : start + step] = top = _top_columns(block, count)
        similarities[start : start + step] = np.take_along_axis(block, top, axis=1)
    return indices, similarities


def _top_columns(block: np.ndarray, count: int) -> np.ndarray:
    """The largest values lie in the groups of columns with the largest maxima, so only those are searched."""
    n_groups = block.shape[1] // _GROUP
    maxima, kept = block.reshape(len(block), _GROUP, n_groups).max(axis=1), min(count, n_groups)
    groups = np.argpartition(maxima, -kept, axis=1)[:, -kept:]
    columns = (groups[:, :, None] + n_groups * np.arange(_GROUP)).reshape(len(block), -1)
    values = np.take_along_axis(block, columns, axis=1)
    top = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(values, top, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, np.take_along_axis(top, order, axis=1), axis=1)


def nearest_with_torch(
    vectors: np.ndarray, count: int, queries: np.ndarray | None, device: str
) -> tuple[np.ndarray, np.ndarray]:
    import torch

    known = torch.tensor(vectors, dtype=torch.float32, device=device)
    asking = known if queries is None else torch.tensor(queries, dtype=torch.float32, device=device)
    found, step = [], max(1, _GPU_BLOCK_CELLS // len(vectors))
    for start in range(0, len(asking), step):
        block = asking[start : start + step] @ known.T
        if queries is None:
            block.diagonal(start).fill_(-np.inf)
        found.append(block.topk(count, dim=1))
    similarities, indices = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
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
