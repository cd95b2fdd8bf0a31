"""Following attention through layers."""

import numpy as np

from topicflow.evaluation.explain.rollout import flow, rollout


def test_rollout_and_flow_follow_attention_through_the_layers():
    to_first = np.array([[1.0, 0], [1, 0]])
    np.testing.assert_allclose(rollout(np.array([to_first] * 2)), [[1, 0], [0.75, 0.25]])
    np.testing.assert_allclose(flow(np.array([to_first] * 2), np.array([0, 1])), [[1, 0], [1, 0.5]])
