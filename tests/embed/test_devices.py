"""The GPU path. Its logic is tested on the CPU; the tests marked `gpu` need a real one, and no network."""

import numpy as np
import pytest
import torch
from planted import corpus
from random_encoder import save_random_encoder
from sentence_transformers import SentenceTransformer

from topicflow import TopicflowError
from topicflow.arrays import unit_rows
from topicflow.clustering.neighbours import nearest, nearest_with_torch
from topicflow.embed import encoder as encoding
from topicflow.embed.devices import choose_device
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.torch_backend import Replica

TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(8)[0]]
has_gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
GPU = pytest.param("auto", marks=[pytest.mark.gpu, pytest.mark.skipif(not has_gpu, reason="no GPU")], id="gpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_random_encoder(tmp_path_factory.mktemp("random") / "encoder", TEXTS, layers=2)


@pytest.fixture(scope="module")
def expected(folder):
    return SentenceTransformer(folder, device="cpu").encode(TEXTS, normalize_embeddings=True)


def limit_device_memory(max_texts, monkeypatch):
    """Make every batch of more than `max_texts` run out of memory."""
    real_forward = Replica._forward

    def forward(self, texts, token_ids):
        if len(texts) > max_texts:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return real_forward(self, texts, token_ids)

    monkeypatch.setattr(Replica, "_forward", forward)


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_torch_gives_the_vectors_of_sentence_transformers(folder, expected, device):
    vectors = SentenceEncoder(folder, device=device, backend="torch").encode(TEXTS)
    assert np.sum(vectors * expected, axis=1).min() > 0.999
    assert (vectors @ expected.T).argmax(axis=1).tolist() == list(range(len(TEXTS)))


def test_several_devices_share_the_work(folder, expected, monkeypatch):
    models_used = set()
    real_encode = Replica.encode

    def encode(self, texts, token_ids):
        models_used.add(id(self.model))
        return real_encode(self, texts, token_ids)

    monkeypatch.setattr(Replica, "encode", encode)
    monkeypatch.setattr(encoding, "choose_devices", lambda wanted: ["cpu", "cpu"])
    monkeypatch.setattr(encoding, "_BATCH_CHARACTERS", 300)
    np.testing.assert_allclose(SentenceEncoder(folder).encode(TEXTS), expected, atol=1e-5)
    assert len(models_used) == 2


def test_batches_shrink_after_out_of_memory(folder, expected, monkeypatch, caplog):
    limit_device_memory(3, monkeypatch)
    encoder = SentenceEncoder(folder, device="cpu", backend="torch")
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)
    assert "ran out of memory" in caplog.text
    limit_device_memory(0, monkeypatch)
    with pytest.raises(TopicflowError, match="device=cpu"):
        encoder.encode(TEXTS)


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("n_queries", [None, 7])
def test_neighbours_are_exact_with_torch_and_without(device, n_queries):
    vectors = unit_rows(np.random.default_rng(0).normal(size=(301, 12))).astype(np.float32)
    if n_queries:
        queries = -vectors[:n_queries]
        similarities = queries @ vectors.T
    else:
        queries = None
        similarities = vectors @ vectors.T
        # A vector is not its own neighbour.
        np.fill_diagonal(similarities, -np.inf)
    for indices, _ in nearest(vectors, 5, queries), nearest_with_torch(vectors, 5, queries, choose_device(device)):
        np.testing.assert_array_equal(indices, np.argsort(-similarities, axis=1)[:, :5])
