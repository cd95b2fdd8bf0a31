import numpy as np

from topicflow.segmentation.methods.c99 import local_ranks


def test_ranks_ignore_any_increasing_transform():
    similarity = np.random.default_rng(0).random((20, 20))
    np.testing.assert_array_equal(local_ranks(similarity), local_ranks(np.exp(3 * similarity)))
