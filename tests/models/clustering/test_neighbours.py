"""Nearest neighbours, their graph and its communities."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from topicflow.models.clustering import neighbours
from topicflow.models.clustering.neighbours import cut_share, leiden_communities, nearest, neighbour_graph, smoothed
from topicflow.support.arrays import unit_rows


def random_vectors(count, seed=0):
    return unit_rows(np.random.default_rng(seed).normal(size=(count, 8))).astype(np.float32)


def test_neighbours_are_exact_and_leave_out_the_row_itself_in_every_block(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK_CELLS", 1000)
    vectors = random_vectors(150)
    indices, _ = nearest(vectors, 4)
    np.testing.assert_array_equal(indices, np.argsort(-vectors @ vectors.T, axis=1)[:, 1:5])


@pytest.mark.parametrize("count", [3, 50, 80])
def test_queries_get_their_nearest_rows_and_no_more_than_there_are(count):
    vectors = random_vectors(50)
    queries = random_vectors(7, seed=1)
    indices, similarities = nearest(vectors, count, queries)
    expected = queries @ vectors.T
    np.testing.assert_array_equal(indices, np.argsort(-expected, axis=1)[:, :count])
    np.testing.assert_allclose(similarities, np.take_along_axis(expected, indices, axis=1), atol=1e-6)


def test_the_graph_is_symmetric_and_mutual_neighbours_weigh_double():
    angles = np.array([0, 0.1, 0.2, 1.5])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    assert neighbour_graph(vectors, 2).toarray().tolist() == [[0, 2, 2, 0], [2, 0, 2, 1], [2, 2, 0, 1], [0, 1, 1, 0]]


def test_smoothing_draws_each_vector_towards_its_cluster():
    centres = np.repeat(np.eye(8)[:3], 40, axis=0)
    vectors = unit_rows(centres + 0.4 * random_vectors(120))
    after = smoothed(vectors, neighbour_graph(vectors, 8), 2)
    assert np.linalg.norm(after - centres) < 0.6 * np.linalg.norm(vectors - centres)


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
