import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
from planted import corpus
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BertConfig, BertModel

from topicflow import ConfigError
from topicflow.embed import onnx_export
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.embed.onnx_backend import OnnxBackend

TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(2)[0]]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(device="cpu")


def tiny_model(folder, *, pooling="mean", include_prompt=True, prompts=None):
    """A sentence-transformers folder with random weights and a 32-token window."""
    tokenizer = AutoTokenizer.from_pretrained(ENGLISH_ENCODER)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(len(str(folder)))
    BertModel(BertConfig(vocab_size=len(tokenizer), **shape)).save_pretrained(folder / "bert")
    tokenizer.save_pretrained(folder / "bert")
    parts = [
        modules.Transformer(str(folder / "bert"), max_seq_length=32),
        modules.Pooling(16, pooling, include_prompt=include_prompt),
    ]
    model = SentenceTransformer(modules=parts, prompts=prompts, device="cpu")
    model.save(str(folder))
    return model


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
    expected = tiny_model(tmp_path / name, **options).encode(TEXTS[:2], prompt=prefix, normalize_embeddings=True)
    encoder = SentenceEncoder(str(tmp_path / name), backend="onnx")
    np.testing.assert_allclose(encoder.encode(TEXTS[:2]), expected, atol=1e-5)
    assert encoder.window == 30 - encoder.count_tokens([prefix])[0]


def test_the_end_of_a_long_text_counts(encoder):
    start = "The recipe needs flour and butter. " * 60
    plain, extended, ending = encoder.encode([start, start + "The comet orbits a star. " * 60, "A comet in orbit"])
    assert extended @ ending > plain @ ending + 0.2


def test_a_failed_export_falls_back_aloud(tmp_path, monkeypatch, caplog):
    expected = tiny_model(tmp_path / "odd").encode(TEXTS[:2], normalize_embeddings=True)
    monkeypatch.setattr(onnx_export, "_agreement", lambda *arguments: 0.9)
    np.testing.assert_allclose(
        SentenceEncoder(str(tmp_path / "odd"), device="cpu").encode(TEXTS[:2]), expected, atol=1e-5
    )
    assert "Using torch" in caplog.text
    with pytest.raises(ConfigError, match=r"0\.9000"):
        SentenceEncoder(str(tmp_path / "odd"), backend="onnx").encode(TEXTS)


def test_identity_follows_the_prefix_and_not_the_back_end(encoder):
    assert SentenceEncoder(backend="torch").identity == encoder.identity
    assert SentenceEncoder(prefix="topic: ").identity != encoder.identity


def test_an_unknown_encoder_is_a_clear_error(tmp_path):
    with pytest.raises(ConfigError, match="--encoder"):
        SentenceEncoder(str(tmp_path / "absent")).encode(["Hi"])


def test_cache_encodes_each_text_once(encoder, no_cached_vectors, encoded):
    first = CachedEncoder(encoder).encode(TEXTS + TEXTS)
    np.testing.assert_array_equal(CachedEncoder(encoder).encode(TEXTS), first[: len(TEXTS)])
    assert sorted(encoded) == sorted(TEXTS)


@pytest.mark.parametrize("whole_file", [False, True])
def test_a_damaged_cache_is_repaired(encoder, no_cached_vectors, caplog, whole_file):
    cached = CachedEncoder(encoder)
    expected = cached.encode(TEXTS)
    if whole_file:
        cached.path.write_bytes(b"rubbish" * 1000)
    else:
        with closing(sqlite3.connect(cached.path)) as database, database:
            database.execute("UPDATE vectors SET vector = zeroblob(768) WHERE rowid = 1")
    np.testing.assert_allclose(cached.encode(TEXTS), expected, atol=1e-3)
    assert "damaged" in caplog.text


def test_int8_stays_near_the_full_vectors_whatever_the_batch(encoder):
    int8 = SentenceEncoder(variant="int8")
    together = int8.encode(TEXTS)
    assert 0.98 < np.sum(together * encoder.encode(TEXTS), axis=1).min() < 0.99999
    assert np.sum(np.vstack([int8.encode([text]) for text in TEXTS]) * together, axis=1).min() > 0.999
    assert int8.identity != encoder.identity


def test_a_published_static_model_gives_the_vectors_of_model2vec(encoder, tmp_path):
    from model2vec import StaticModel

    rng, size = np.random.default_rng(0), encoder.tokenizer.get_vocab_size()
    table = rng.normal(size=(size, 8)).astype(np.float32)
    model = StaticModel(table, Tokenizer.from_str(encoder.tokenizer.to_str()), normalize=True)
    model.save_pretrained(tmp_path / "static")
    np.testing.assert_allclose(SentenceEncoder(str(tmp_path / "static")).encode(TEXTS), model.encode(TEXTS), atol=1e-3)
