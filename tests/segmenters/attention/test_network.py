import numpy as np

from topicflow.segmenters.attention import AttentionSegmenter, network
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.protocol import Units


def random_units(count):
    texts = [f"w{index % 50} w{index % 7}" for index in range(count)]
    vectors = np.random.default_rng(0).normal(size=(count, 384)).astype(np.float32) / 20
    return Units(texts, vectors, tokens=np.full(count, 9))


def test_attention_in_chunks_leaves_no_seams(monkeypatch):
    features = gap_features(random_units(500))
    trained = AttentionSegmenter().network
    in_chunks = trained.probabilities(features, None)
    monkeypatch.setattr(network, "_CHUNK_UNITS", 500)
    in_one_pass = trained.probabilities(features, None)
    np.testing.assert_allclose(in_one_pass, in_chunks, atol=1e-4)
