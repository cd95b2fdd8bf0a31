import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from topicflow.models.clustering.neighbours import cut_share, leiden_communities


def chain_of_cliques():
    """Three cliques of six nodes, each linked to the next by one edge, and each node's clique."""
    labels = np.repeat([0, 1, 2], 6)
    adjacency = (labels[:, None] == labels).astype(np.float32)
    np.fill_diagonal(adjacency, 0)
    for node in (5, 11):
        adjacency[node, node + 1] = 1
        adjacency[node + 1, node] = 1
    return sparse.csr_matrix(adjacency), labels


def test_cliques_are_communities():
    graph, labels = chain_of_cliques()
    assert adjusted_rand_score(labels, leiden_communities(graph, 1.0, 0)) == 1


def test_the_cut_share_counts_edges_between_clusters():
    graph, labels = chain_of_cliques()
    assert cut_share(graph, labels) == pytest.approx(2 / (3 * 15 + 2))
