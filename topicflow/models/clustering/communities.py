"""Leiden communities of a neighbour graph, and how cleanly a partition cuts one."""

import graspologic_native
import numpy as np
from scipy import sparse


def communities(graph: sparse.csr_matrix, resolution: float, seed: int) -> np.ndarray:
    """Each node's Leiden community by modularity, numbered from 0. A higher `resolution` gives more communities."""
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
