"""How much each input token contributes to each output token, by attention rollout or attention flow.

`layers` is a model's attention, of shape (layers, outputs, inputs), with the heads averaged.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

# SciPy's maximum flow takes whole numbers, so attention is counted in millionths.
_CAPACITY_SCALE = 1_000_000


def with_residual(layers: np.ndarray) -> np.ndarray:
    """The layers with their residual connections counted in: half of each output is its own input."""
    return (layers + np.eye(layers.shape[-1])) / 2


def rollout(layers: np.ndarray) -> np.ndarray:
    """The attention rollout: the product of the layers, of shape (outputs, inputs), with rows that sum to 1."""
    product, *later_layers = with_residual(layers)
    for layer in later_layers:
        product = layer @ product
    return product


def flow(layers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The attention flow: the maximum flow from each given output to each input, with attention as the capacity.

    `outputs` holds token positions. The result has shape (len(outputs), inputs).
    """
    n_layers, n_tokens, _ = layers.shape
    graph = _capacity_graph(layers)
    first_output_node = n_layers * n_tokens
    flows = []
    for output in outputs:
        source = first_output_node + output
        flows.append([maximum_flow(graph, source, token).flow_value for token in range(n_tokens)])
    return np.array(flows) / _CAPACITY_SCALE


def _capacity_graph(layers: np.ndarray) -> sparse.csr_matrix:
    """A graph with a node for each token at each level, inputs first, and edges from each level to the one below."""
    n_layers, n_tokens, _ = layers.shape
    n_nodes = (n_layers + 1) * n_tokens
    capacity = np.zeros((n_nodes, n_nodes))
    for level, layer in enumerate(with_residual(layers)):
        below = slice(level * n_tokens, (level + 1) * n_tokens)
        above = slice((level + 1) * n_tokens, (level + 2) * n_tokens)
        capacity[above, below] = layer
    return sparse.csr_matrix(np.round(_CAPACITY_SCALE * capacity).astype(np.int32))
