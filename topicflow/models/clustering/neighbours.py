"""Exact nearest neighbours by cosine similarity, their graph, and its Leiden communities."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from scipy import sparse

from topicflow.embed.devices import is_out_of_memory, on_device
from topicflow.support.arrays import unit_rows
from topicflow.support.notices import notify

# Similarities are computed this many at a time, which bounds their memory at 32 MB in single precision.
_BLOCK_CELLS = 1 << 23
# A GPU needs larger blocks to be kept busy: these take 256 MB.
_GPU_BLOCK_CELLS = 1 << 26
# Columns are searched in groups of this size, so that most of a row is ruled out by one maximum per group.
_GROUP_SIZE = 16
# A small corpus gets this many neighbours times the root of its size, since more would link its topics together.
_NEIGHBOURS_PER_ROOT = 0.7

_device = ContextVar("device", default="cpu")


@contextmanager
def searching_on(device: str) -> Iterator[None]:
    """Make `nearest` use this torch device, such as "cuda", inside the `with` block."""
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def nearest(vectors: np.ndarray, count: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` rows of `vectors` that are most similar to each query.

    `vectors` is (rows, dimensions) and `queries` is (queries, dimensions), both with rows of unit length. With no
    queries, each row is a query, and is not its own neighbour. Returns the indices and the similarities, both of
    shape (queries, count) and nearest first. `count` is lowered if there are too few rows.
    """
    if queries is None:
        query_vectors = vectors
        count = min(count, len(vectors) - 1)
    else:
        query_vectors = queries
        count = min(count, len(vectors))
    n_queries = len(query_vectors)
    if count and n_queries and _device.get() != "cpu":
        try:
            return on_device(_device.get(), nearest_with_torch, vectors, count, queries, _device.get())
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            notify(f"{_device.get()} ran out of memory in the search for neighbours; searching on the CPU.")

    indices = np.zeros((n_queries, count), np.int64)
    similarities = np.zeros((n_queries, count), np.float32)
    if not count:
        return indices, similarities

    block_rows = max(1, _BLOCK_CELLS // len(vectors))
    n_padding_rows = -len(vectors) % _GROUP_SIZE
    padded = np.pad(vectors, ((0, n_padding_rows), (0, 0)))
    for start in range(0, n_queries, block_rows):
        rows = slice(start, start + block_rows)
        block = query_vectors[rows] @ padded.T
        block[:, len(vectors) :] = -np.inf
        if queries is None:
            np.fill_diagonal(block[:, start:], -np.inf)
        indices[rows] = _top_columns(block, count)
        similarities[rows] = np.take_along_axis(block, indices[rows], axis=1)
    return indices, similarities


def _top_columns(block: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest values, largest first.

    The largest values lie in the groups of columns with the largest maxima, so only those groups are searched.
    Group g has the columns g, g + n_groups, g + 2 * n_groups and so on.
    """
    n_groups = block.shape[1] // _GROUP_SIZE
    group_maxima = block.reshape(len(block), _GROUP_SIZE, n_groups).max(axis=1)
    n_searched = min(count, n_groups)
    best_groups = np.argpartition(group_maxima, -n_searched, axis=1)[:, -n_searched:]

    columns = (best_groups[:, :, None] + n_groups * np.arange(_GROUP_SIZE)).reshape(len(block), -1)
    values = np.take_along_axis(block, columns, axis=1)
    top = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(values, top, axis=1), axis=1, kind="stable")
    sorted_top = np.take_along_axis(top, order, axis=1)
    return np.take_along_axis(columns, sorted_top, axis=1)


def nearest_with_torch(
    vectors: np.ndarray, count: int, queries: np.ndarray | None, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """The search that `nearest` makes, on a torch device. There must be at least `count` neighbours to find."""
    import torch

    searched = torch.tensor(vectors, dtype=torch.float32, device=device)
    query_vectors = searched if queries is None else torch.tensor(queries, dtype=torch.float32, device=device)
    block_rows = max(1, _GPU_BLOCK_CELLS // len(vectors))
    indices = []
    similarities = []
    for start in range(0, len(query_vectors), block_rows):
        block = query_vectors[start : start + block_rows] @ searched.T
        if queries is None:
            block.diagonal(start).fill_(-np.inf)
        top = block.topk(count, dim=1)
        indices.append(top.indices)
        similarities.append(top.values)
    return torch.cat(indices).cpu().numpy(), torch.cat(similarities).cpu().numpy()


def neighbour_graph(vectors: np.ndarray, count: int) -> sparse.csr_matrix:
    """The symmetric adjacency matrix, of shape (rows, rows), that links each row to its `count` nearest.

    An edge weighs 2 between mutual neighbours, and 1 otherwise. Small corpora get fewer neighbours.
    """
    indices, _ = nearest(vectors, neighbours_for(len(vectors), count))
    return graph_of(indices)


def neighbours_for(n_rows: int, wanted: int) -> int:
    """How many neighbours to link each row to: as many as are wanted, or fewer in a small corpus."""
    return min(wanted, max(2, round(np.sqrt(n_rows) * _NEIGHBOURS_PER_ROOT)))


def graph_of(indices: np.ndarray) -> sparse.csr_matrix:
    """The symmetric adjacency matrix of lists of neighbours, of shape (rows, neighbours)."""
    n_rows = len(indices)
    row_starts = np.arange(n_rows + 1) * indices.shape[1]
    weights = np.ones(indices.size, np.float32)
    directed = sparse.csr_matrix((weights, indices.ravel(), row_starts), shape=(n_rows, n_rows))
    return (directed + directed.T).tocsr().sorted_indices()


def smoothed(vectors: np.ndarray, graph: sparse.csr_matrix, steps: int) -> np.ndarray:
    """Average each vector with its neighbours in `graph`, `steps` times, and scale it to unit length.

    This draws clusters tight and leaves the gaps between them. The result has the shape of `vectors`.
    """
    with_self_loops = graph + sparse.identity(len(vectors), np.float32, "csr")
    degrees = np.asarray(with_self_loops.sum(axis=1)).ravel()
    transitions = sparse.diags(1 / degrees) @ with_self_loops
    for _ in range(steps):
        vectors = transitions @ vectors
    return unit_rows(vectors)


def leiden_communities(graph: sparse.csr_matrix, resolution: float, seed: int) -> np.ndarray:
    """Each node's Leiden community by modularity, numbered from 0. A higher `resolution` gives more communities."""
    import graspologic_native

    n_nodes = graph.shape[0]
    _, community_of = graspologic_native.leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32),
        graph.data.astype(np.float64),
        n_nodes,
        resolution=resolution,
        iterations=2,
        seed=seed,
    )
    _, labels = np.unique([community_of[node] for node in range(n_nodes)], return_inverse=True)
    return labels


def cut_share(graph: sparse.csr_matrix, labels: np.ndarray) -> float:
    """The share of a graph's edge weight that runs between clusters. `labels` has one entry for each node."""
    edges = graph.tocoo()
    is_cut = labels[edges.row] != labels[edges.col]
    return float(edges.data[is_cut].sum() / edges.data.sum())
