"""Choosing how many groups a set of vectors holds."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import graspologic_native
import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from topicflow.clustering.neighbours import neighbour_graph
from topicflow.embed.devices import usable_cores

_RESOLUTIONS = 2.0 ** np.arange(-2.5, 3.6, 0.5)
_RESAMPLES, _RESAMPLED_SHARE = 2, 0.6
# Without a standing cost, two groups with no edge between them would always beat twenty with a few.
_STANDING_CUT = 0.2
_INFORMATION_POWER, _STABILITY_POWER = 0.7, 0.35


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


def cut_share(graph: sparse.csr_matrix, labels: np.ndarray) -> float:
    """The share of edge weight that runs between groups."""
    edges = graph.tocoo()
    return float(edges.data[labels[edges.row] != labels[edges.col]].sum() / edges.data.sum())


def choose_count(vectors: np.ndarray, seed: int) -> int:
    """Over a range of resolutions, the communities that say most, cut fewest edges and best survive resampling."""
    n, rng = len(vectors), np.random.default_rng(seed)
    if n < 5:
        return 1
    graph = neighbour_graph(vectors, 15)
    samples = [np.sort(rng.permutation(n)[: round(n * _RESAMPLED_SHARE)]) for _ in range(_RESAMPLES)]
    resampled = [(rows, neighbour_graph(vectors[rows], 10)) for rows in samples]
    best_price, best_count = np.inf, 1
    with ThreadPoolExecutor(usable_cores()) as pool:
        partitions = list(pool.map(communities, repeat(graph), _RESOLUTIONS, repeat(seed)))
    for resolution, labels in zip(_RESOLUTIONS, partitions, strict=True):
        sizes = np.bincount(labels)
        # A group of one or two texts is not a topic.
        count = int((sizes >= 3).sum())
        if count < 2:
            continue
        information = -np.sum(sizes / n * np.log(sizes / n))
        price = (cut_share(graph, labels) + _STANDING_CUT + len(sizes) / n) / information**_INFORMATION_POWER
        if price < best_price:  # Instability can only raise it.
            agreement = [adjusted_rand_score(labels[rows], communities(g, resolution, seed)) for rows, g in resampled]
            price /= max(float(np.mean(agreement)), 0.01) ** _STABILITY_POWER
            best_price, best_count = min((best_price, best_count), (price, count))
    return best_count
