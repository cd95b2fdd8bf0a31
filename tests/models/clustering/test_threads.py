"""Work on several threads."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from topicflow.models.clustering.partition import exact_partition
from topicflow.models.common.topic_count import map_on_cores


def test_threads_give_the_results_of_one_in_order_and_leave_blas_as_it_was():
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    expected = [exact_partition(vectors, count, 0) for count in range(2, 8)]
    with threadpool_limits(2):
        before = threadpool_info()
        found = map_on_cores(lambda count: exact_partition(vectors, count, 0), range(2, 8))
        assert threadpool_info() == before
    assert np.array_equal(found, expected)
