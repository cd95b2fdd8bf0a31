"""k-means, Ward's merging and PCA, on one thread and on several."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

from topicflow.models.clustering.partition import (
    exact_partition,
    group_means,
    map_on_cores,
    principal_components,
    ward_merge,
)


def test_planted_clusters_of_uneven_size_are_recovered():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(6), [200, 100, 50, 20, 20, 10])
    vectors = rng.normal(size=(6, 30))[labels] + 0.3 * rng.normal(size=(len(labels), 30))
    assert adjusted_rand_score(labels, exact_partition(vectors, 6, 0)) == 1


def test_no_cluster_is_empty_even_when_vectors_repeat():
    two_distinct_vectors = np.repeat(np.eye(2), 10, axis=0)
    assert set(exact_partition(two_distinct_vectors, 5, 0)) == set(range(5))


def test_ward_merge_is_scipys():
    points = np.random.default_rng(0).normal(size=(40, 3))
    expected = fcluster(linkage(points, "ward"), 5, "maxclust")
    assert adjusted_rand_score(expected, ward_merge(points, np.ones(40), 5)) == 1


def test_a_label_with_no_rows_has_a_zero_mean():
    means, sizes = group_means(np.array([[1.0], [3.0], [5.0]]), np.array([0, 0, 2]))
    assert means.ravel().tolist() == [2, 0, 5]
    assert sizes.tolist() == [2, 0, 1]


@pytest.mark.parametrize("n_rows", [6, 40], ids=["wide", "tall"])
def test_principal_axes_keep_every_product_of_low_rank_vectors(n_rows):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, 20))
    reduced = principal_components(vectors, 3)
    assert reduced.shape == (n_rows, 3)
    np.testing.assert_allclose(reduced @ reduced.T, vectors @ vectors.T, atol=1e-8)


def test_threads_give_the_results_of_one_in_order_and_leave_blas_as_it_was():
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    expected = [exact_partition(vectors, count, 0) for count in range(2, 8)]
    with threadpool_limits(2):
        before = threadpool_info()
        found = map_on_cores(lambda count: exact_partition(vectors, count, 0), range(2, 8))
        assert threadpool_info() == before
    assert np.array_equal(found, expected)
