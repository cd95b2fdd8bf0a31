"""Choosing how many groups a neighbour graph holds."""

from dataclasses import dataclass

import graspologic_native
import numpy as np
from scipy import sparse

_RESOLUTIONS = 2.0 ** np.arange(-2.5, 3.6, 0.5)
# Without this, two groups with no edge between them would always win over twenty with a few.
_STANDING_CUT = 0.06


@dataclass(frozen=True)
class Partition:
    """`cut` is the share of edge weight that runs between groups; `information` is the labels' entropy in nats."""

    labels: np.ndarray
    cut: float
    information: float

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def price(self) -> float:
        """Edges cut for each nat of information gained. Splitting along a real gap lowers it."""
        return (self.cut + _STANDING_CUT) / max(self.information, 1e-9)


def communities(graph: sparse.csr_matrix, resolution: float, seed: int) -> np.ndarray:
    """Leiden communities by modularity, numbered from 0."""
    _, found = graspologic_native.leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32),
        graph.data.astype(np.float64),
        graph.shape[0],
        resolution=resolution,
        iterations=2,
        seed=seed,
    )
    return np.unique([found[node] for node in range(graph.shape[0])], return_inverse=True)[1]


def measure(graph: sparse.csr_matrix, labels: np.ndarray) -> Partition:
    edges = graph.tocoo()
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    cut = edges.data[labels[edges.row] != labels[edges.col]].sum() / edges.data.sum()
    return Partition(labels, float(cut), float(-(shares * np.log(shares)).sum()))


def best_partition(graph: sparse.csr_matrix, seed: int) -> Partition:
    """The partition with the lowest price over a range of resolutions."""
    return min((measure(graph, communities(graph, r, seed)) for r in _RESOLUTIONS), key=lambda found: found.price)
