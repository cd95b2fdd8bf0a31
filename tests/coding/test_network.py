"""The tagger's network and its thresholds, on made-up arrays."""

import numpy as np

from topicflow.coding import network
from topicflow.coding.decisions import choose_thresholds
from topicflow.coding.network import NetworkInput, fit_network, predict


def test_attention_sums_to_one_and_follows_a_permutation_of_the_labels(monkeypatch):
    rng = np.random.default_rng(0)
    names, *arrays = (rng.normal(size=shape).astype(np.float32) / 3 for shape in [(3, 8), (40, 8), (40, 3), (10, 3)])
    inputs, truth, order = NetworkInput(np.arange(40) // 4, *arrays), rng.random((10, 3)) < 0.4, [2, 0, 1]
    odds, attention = predict(fit_network(names, inputs, truth), inputs)
    np.testing.assert_allclose(attention.reshape(10, 4, 3).sum(axis=1), 1, atol=1e-5)
    monkeypatch.setattr(network, "_CELLS_AT_ONCE", 30)
    permuted = NetworkInput(*inputs[:2], *(np.ascontiguousarray(array[:, order]) for array in arrays[1:]))
    np.testing.assert_allclose(
        predict(fit_network(names[order], permuted, truth[:, order]), permuted)[0], odds[:, order], atol=0.05
    )


def test_each_label_gets_its_own_threshold():
    truth = np.tile(np.arange(400)[:, None] < 200, 2)
    low, high = choose_thresholds(np.where(truth, 1.0, -1.0) + np.array([-2, 1]), truth)
    assert -3 < low < -1 and 0 < high < 2
