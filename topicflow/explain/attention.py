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


def flow(layers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(these outputs, inputs): the most that can flow from one to the other, with attention as capacity."""
    depth, n, _ = layers.shape
    capacity = np.zeros(((depth + 1) * n,) * 2)
    for level, layer in enumerate(with_residual(layers)):
        capacity[(level + 1) * n : (level + 2) * n, level * n : (level + 1) * n] = layer
    graph = sparse.csr_matrix(np.round(_UNITS * capacity).astype(np.int32))
    return np.array([[maximum_flow(graph, depth * n + i, j).flow_value for j in range(n)] for i in outputs]) / _UNITS
