"""The GPU path. Its logic is tested on the CPU; the tests marked `gpu` need a real one, and no network."""

import copy

import numpy as np
import pytest
import torch
from planted import corpus
from random_encoder import save_random_encoder
from sentence_transformers import SentenceTransformer

from topicflow import ConfigError, TopicflowError
from topicflow.embed import devices
from topicflow.embed import encoder as encoding
from topicflow.embed.devices import choose_device, choose_devices
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.torch_backend import Replica
from topicflow.models.clustering.neighbours import nearest, nearest_with_torch, searching_on
from topicflow.support.arrays import unit_rows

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
    replicas_used = set()
    real_encode = Replica.encode

    def encode(self, texts, token_ids):
        replicas_used.add(id(self))
        return real_encode(self, texts, token_ids)

    monkeypatch.setattr(Replica, "encode", encode)
    monkeypatch.setattr(encoding, "choose_devices", lambda wanted: ["cpu", "cpu"])
    monkeypatch.setattr(encoding, "_BATCH_CHARACTERS", 300)
    np.testing.assert_allclose(SentenceEncoder(folder).encode(TEXTS), expected, atol=1e-5)
    assert len(replicas_used) == 2


def test_batches_shrink_after_out_of_memory(folder, expected, monkeypatch, caplog):
    limit_device_memory(3, monkeypatch)
    encoder = SentenceEncoder(folder, device="cpu", backend="torch")
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)
    assert "ran out of memory" in caplog.text
    limit_device_memory(0, monkeypatch)
    with pytest.raises(TopicflowError, match="too little memory"):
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


@pytest.fixture
def two_cards(monkeypatch):
    """Stand-ins for two cards that compute on the CPU. Put a card in the result, with a function, to break it."""
    faults = {}

    def square_on(device, matrix):
        return faults.get(device, lambda product: product)(matrix @ matrix)

    monkeypatch.setattr(devices, "_has_gpu_driver", lambda: True)
    monkeypatch.setattr(devices, "_visible_gpus", lambda: ["cuda:0", "cuda:1"])
    monkeypatch.setattr(devices, "_square_on", square_on)
    devices._device_fault.cache_clear()
    yield faults
    devices._device_fault.cache_clear()


def too_old(product):
    raise RuntimeError("CUDA error: no kernel image is available. Compile with more options.")


def test_a_card_that_fails_or_miscalculates_is_passed_over(two_cards, caplog):
    two_cards["cuda:0"] = np.zeros_like
    assert choose_devices("auto") == ["cuda:1"]
    assert "cuda:0 does not work (its results differ from the CPU's); using cuda:1." in caplog.text


def test_with_no_working_card_auto_is_the_cpu_and_cuda_is_an_error(two_cards, caplog):
    two_cards.update({"cuda:0": too_old, "cuda:1": too_old})
    assert choose_devices("auto") == ["cpu"]
    assert "no kernel image" in caplog.text
    with pytest.raises(ConfigError, match="no kernel image"):
        choose_devices("cuda")


@pytest.mark.skipif(has_gpu, reason="needs a torch that cannot use a card")
def test_a_card_that_torch_counts_and_cannot_start_is_passed_over(monkeypatch):
    monkeypatch.setattr(devices, "_has_gpu_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert choose_devices("auto") == ["cpu"]
    devices._device_fault.cache_clear()


def copy_models_to_the_cpu(monkeypatch, spoil):
    """Make each copy for a card on the CPU, and pass it through `spoil(model, halved)`."""
    real_copy = devices._copy_to

    def copy_to(model, device, halved):
        placed = real_copy(copy.deepcopy(model), "cpu", halved)
        spoil(placed, halved)
        return placed

    monkeypatch.setattr(devices, "_copy_to", copy_to)


def clamp_in_half_precision(model, halved):
    """Give finite and wrong vectors, as T5 does when it overflows."""
    if halved:
        model[0].auto_model.encoder.layer[0].output.register_forward_hook(lambda *call: call[-1].clamp(-0.1, 0.1))


def run_out_of_memory(model, halved):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")


@pytest.mark.parametrize(
    ("spoil", "note", "tolerance"),
    [
        (lambda model, halved: None, "", 2e-3),
        (clamp_in_half_precision, "trying full precision", 1e-5),
        (run_out_of_memory, "(CUDA out of memory); using the CPU", 1e-5),
    ],
)
def test_a_precision_is_used_only_if_it_gives_the_vectors_of_the_cpu(
    folder, expected, two_cards, monkeypatch, caplog, spoil, note, tolerance
):
    copy_models_to_the_cpu(monkeypatch, spoil)
    np.testing.assert_allclose(SentenceEncoder(folder, device="cuda:0").encode(TEXTS[:4]), expected[:4], atol=tolerance)
    assert note in caplog.text
    assert bool(caplog.text) == bool(note)


@pytest.mark.parametrize("fault", ["overflow", "memory"])
def test_a_later_fault_goes_back_to_the_unrounded_weights(folder, expected, two_cards, monkeypatch, fault):
    copy_models_to_the_cpu(monkeypatch, lambda model, halved: None)
    real_forward = Replica._forward

    def forward(self, texts, token_ids):
        if self.is_half_precision and fault == "overflow":
            return np.full((len(texts), 384), np.inf)
        if self.is_half_precision:
            raise RuntimeError("MPS backend out of memory")
        return real_forward(self, texts, token_ids)

    monkeypatch.setattr(Replica, "_forward", forward)
    np.testing.assert_allclose(SentenceEncoder(folder, device="cuda:0").encode(TEXTS), expected, atol=1e-6)


def test_a_search_that_does_not_fit_the_card_is_made_on_the_cpu(monkeypatch, caplog):
    vectors = unit_rows(np.random.default_rng(0).normal(size=(40, 4))).astype(np.float32)
    expected_indices, _ = nearest(vectors, 3)
    monkeypatch.setattr(torch, "tensor", lambda *arguments, **options: run_out_of_memory(None, False))
    with searching_on("cuda:0"):
        indices, _ = nearest(vectors, 3)
    np.testing.assert_array_equal(indices, expected_indices)
    assert "ran out of memory" in caplog.text
