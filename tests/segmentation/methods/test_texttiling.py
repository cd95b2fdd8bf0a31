import numpy as np

from topicflow.segmentation.methods.texttiling import depth_scores


def test_depth_is_the_climb_on_both_sides():
    similarity = np.array([0.9, 0.5, 0.1, 0.6, 0.8])
    np.testing.assert_allclose(depth_scores(similarity), [0, 0.4, 1.5, 0.2, 0])
