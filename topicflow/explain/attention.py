"""The inputs' part in the outputs. `layers` is attention of shape (layers, outputs, inputs), with heads averaged."""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

# SciPy's maximum flow takes whole numbers.
_UNITS = 1_000_000


def with_residual(layers: np.ndarray) -> np.ndarray:
    """Half of each output is its own input, by the residual connection."""
    return (layers + np.eye(layers.shape[-1])) / 2


def rollout(layers: np.ndarray) -> np.ndarray:
    """(outputs, inputs), with rows that sum to 1: the product of the layers."""
    return reduce(lambda below, layer: layer @ below, with_residual(layers))


def flow(layers: np.ndarray, supply: np.ndarray) -> np.ndarray:
    """The most that can flow to each input, with attention as capacity. The outputs' `supply` sums to 1."""
    depth, n, _ = layers.shape
    source = (depth + 1) * n
    capacity = np.zeros((source + 1, source + 1))
    for level, layer in enumerate(with_residual(layers)):
        capacity[(level + 1) * n : (level + 2) * n, level * n : (level + 1) * n] = layer
    capacity[source, depth * n : source] = supply
    graph = sparse.csr_matrix(np.round(_UNITS * capacity).astype(np.int32))
    return np.array([maximum_flow(graph, source, token).flow_value / _UNITS for token in range(n)])
