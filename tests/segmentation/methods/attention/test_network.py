import subprocess
import sys

import numpy as np
import pytest

from topicflow.segmentation.methods.attention import AttentionSegmenter, network
from topicflow.segmentation.methods.attention.features import gap_features
from topicflow.segmentation.methods.attention.network import Network, Shape
from topicflow.segmentation.methods.protocol import Units


def random_units(count):
    texts = [f"w{index % 50} w{index % 7}" for index in range(count)]
    vectors = np.random.default_rng(0).normal(size=(count, 384)).astype(np.float32) / 20
    return Units(texts, vectors, tokens=np.full(count, 9))


def test_attention_in_chunks_leaves_no_seams(monkeypatch):
    features = gap_features(random_units(500))
    trained = AttentionSegmenter().network
    in_chunks = trained.log_odds(features, None)
    monkeypatch.setattr(network, "_CHUNK_UNITS", 500)
    in_one_pass = trained.log_odds(features, None)
    np.testing.assert_allclose(in_one_pass, in_chunks, atol=1e-4)


@pytest.mark.parametrize("patterns", [False, True])
def test_numpy_gives_what_the_trained_torch_layers_give(patterns):
    import torch

    from topicflow.segmentation.methods.weights import tensors_of
    from topicflow.segmentation.training.network import TrainableNetwork

    units = random_units(150)
    features = gap_features(units)
    shape = Shape(features.values.shape[1], "toy", 384, patterns=patterns)
    trainable = TrainableNetwork(shape).eval()
    torch.nn.init.normal_(trainable.likeness_bias)
    inputs = [torch.tensor(array[None]) for array in (features.values, features.band, units.vectors)]
    with torch.no_grad():
        expected = trainable.boundaries(trainable(*inputs, torch.ones(1, 150, dtype=torch.bool)))
    log_odds = Network(shape, tensors_of(trainable)).log_odds(features, units.vectors)
    np.testing.assert_allclose(log_odds, expected[0], atol=1e-4)


def test_cutting_imports_no_torch():
    script = """
import sys
import numpy as np
from topicflow.segmentation.methods import make_segmenter
from topicflow.segmentation.methods.protocol import Limits, Units

units = Units(["Some words. "] * 9, np.eye(9, 384, dtype=np.float32), np.full(9, 3))
assert len(make_segmenter("attention").cut(units, Limits(segments=2)).boundaries) == 1
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
