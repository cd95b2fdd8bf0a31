"""The sentence encoder gives the vectors of sentence-transformers, for texts of any length."""

import copy
import pickle

import numpy as np
import pytest
from planted import corpus
from sentence_transformers import SentenceTransformer
from tiny_models import ENCODER_TOKENS, save_encoder

from topicflow import ConfigError
from topicflow.embed import onnx_export, torch_backend
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.embed.onnx_backend import OnnxBackend

SHORT_TEXTS = ["Hi", "The CAFÉ has soup."]
TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(2)[0]]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(device="cpu")


@pytest.mark.download
def test_onnx_gives_the_vectors_of_sentence_transformers(encoder):
    expected = SentenceTransformer(ENGLISH_ENCODER, device="cpu").encode(TEXTS)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)
    assert isinstance(encoder.backend, OnnxBackend)
    assert encoder.window == 254


@pytest.mark.parametrize(
    ("name", "options", "prefix"),
    [
        ("cls", {"pooling": "cls"}, ""),
        ("e5-small-v2", {}, "query: "),
        ("declared", {"include_prompt": False, "prompts": {"clustering": "group this: "}}, "group this: "),
    ],
)
def test_a_folder_keeps_its_pooling_prefix_and_limit(tmp_path, name, options, prefix):
    model = save_encoder(tmp_path / name, **options)
    expected = model.encode(SHORT_TEXTS, prompt=prefix, normalize_embeddings=True)
    encoder = SentenceEncoder(str(tmp_path / name), backend="onnx")
    np.testing.assert_allclose(encoder.encode(SHORT_TEXTS), expected, atol=1e-5)
    n_special_tokens = 2
    assert encoder.window == ENCODER_TOKENS - n_special_tokens - encoder.count_tokens([prefix])[0]


@pytest.mark.download
def test_the_end_of_a_long_text_counts(encoder):
    start = "The recipe needs flour and butter. " * 60
    end = "The comet orbits a star. " * 60
    plain, extended, about_the_end = encoder.encode([start, start + end, "A comet in orbit"])
    assert extended @ about_the_end > plain @ about_the_end + 0.2


def test_a_failed_export_falls_back_aloud(tmp_path, monkeypatch, caplog):
    folder = tmp_path / "odd"
    expected = save_encoder(folder, seed=21).encode(SHORT_TEXTS, normalize_embeddings=True)
    monkeypatch.setattr(onnx_export, "_lowest_cosine_to_torch", lambda *arguments: 0.9)
    vectors = SentenceEncoder(str(folder), device="cpu").encode(SHORT_TEXTS)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert "Using torch" in caplog.text
    with pytest.raises(ConfigError, match=r"0\.9000"):
        SentenceEncoder(str(folder), backend="onnx").encode(TEXTS)

    monkeypatch.delattr(onnx_export, "export")
    np.testing.assert_allclose(SentenceEncoder(str(folder), device="cpu").encode(SHORT_TEXTS), expected, atol=1e-5)


def test_identity_follows_the_prefix_and_not_the_back_end(tmp_path):
    save_encoder(tmp_path)
    identity = SentenceEncoder(str(tmp_path), device="cpu").identity
    assert SentenceEncoder(str(tmp_path), backend="torch").identity == identity
    assert SentenceEncoder(str(tmp_path), prefix="topic: ").identity != identity


def test_an_unknown_encoder_is_a_clear_error(tmp_path):
    with pytest.raises(ConfigError, match="--encoder"):
        SentenceEncoder(str(tmp_path / "absent")).encode(["Hi"])


def test_long_texts_go_to_torch_and_keep_their_vectors_and_order(tmp_path, monkeypatch):
    texts = ["oven flour " * 6, "Hi", "comet orbit " * 9, "oven"]
    expected = save_encoder(tmp_path).encode(texts, normalize_embeddings=True)
    monkeypatch.setattr(torch_backend, "_MAX_EXPORTED_TOKENS", 10)
    encoder = SentenceEncoder(str(tmp_path), device="cpu")
    real_encode = encoder.backend.exported.encode
    exported_texts = []

    def encode(texts, token_ids):
        exported_texts.extend(texts)
        return real_encode(texts, token_ids)

    monkeypatch.setattr(encoder.backend.exported, "encode", encode)
    np.testing.assert_allclose(encoder.encode(texts), expected, atol=1e-5)
    assert exported_texts == ["Hi", "oven"]


def test_a_loaded_encoder_can_be_pickled_and_copied(tmp_path):
    save_encoder(tmp_path)
    encoder = SentenceEncoder(str(tmp_path), device="cpu")
    vectors = encoder.encode(SHORT_TEXTS)
    for twin in copy.deepcopy(encoder), pickle.loads(pickle.dumps(encoder)):
        np.testing.assert_array_equal(twin.encode(SHORT_TEXTS), vectors)


@pytest.mark.download
def test_int8_stays_near_the_full_vectors_whatever_the_batch(encoder):
    int8 = SentenceEncoder(variant="int8")
    together = int8.encode(TEXTS)
    one_by_one = np.vstack([int8.encode([text]) for text in TEXTS])
    lowest_cosine = np.sum(together * encoder.encode(TEXTS), axis=1).min()
    assert 0.98 < lowest_cosine < 0.99999
    np.testing.assert_allclose(together, one_by_one, atol=1e-6)
    assert int8.identity != encoder.identity
