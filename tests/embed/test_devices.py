"""The GPU path, with no network. The tests marked `gpu` need a real one; test_cards.py has stand-ins."""

import os
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from planted import corpus
from random_encoder import save_random_encoder
from sentence_transformers import SentenceTransformer

from topicflow import TopicflowError
from topicflow.embed.devices import choose_device, on_device, seeded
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


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_a_seed_holds_for_its_block_alone(device):
    device = choose_device(device)

    def draws():
        with seeded(1, device):
            inside = torch.rand(3, device=device).tolist()
        return inside, torch.rand(3, device=device).tolist()

    first, second = on_device(device, draws), on_device(device, draws)
    assert first[0] == second[0]
    assert first[1] != second[1]


def with_requirements(packages):
    """Return the names of these packages and of all that installing them brings."""
    found = set()
    while packages:
        name = canonicalize_name(packages.pop())
        if name not in found:
            found.add(name)
            requirements = map(Requirement, metadata.requires(name) or [])
            packages += [each.name for each in requirements if not each.marker or each.marker.evaluate({"extra": ""})]
    return found


@pytest.mark.slow
def test_the_gpu_tests_and_the_benchmark_load_on_a_bare_machine(pytestconfig):
    installed = with_requirements(["torch", "sentence-transformers", "numpy", "pytest"])
    absent = [
        module
        for module, packages in metadata.packages_distributions().items()
        if module != "topicflow" and installed.isdisjoint(map(canonicalize_name, packages))
    ]
    assert "pyarrow" in absent
    program = (
        f"import sys; [sys.modules.setdefault(name, None) for name in {absent}]; "
        "import pytest; status = pytest.main(['-m', 'gpu', '--collect-only']); import embedding; sys.exit(status)"
    )
    environment = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join([".", "benchmarks"]),
    }
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=pytestconfig.rootpath,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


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


def test_a_search_that_does_not_fit_the_card_is_made_on_the_cpu(monkeypatch, caplog):
    vectors = unit_rows(np.random.default_rng(0).normal(size=(40, 4))).astype(np.float32)
    expected_indices, _ = nearest(vectors, 3)

    def run_out_of_memory(*arguments, **options):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    monkeypatch.setattr(torch, "tensor", run_out_of_memory)
    with searching_on("cuda:0"):
        indices, _ = nearest(vectors, 3)
    np.testing.assert_array_equal(indices, expected_indices)
    assert "ran out of memory" in caplog.text
