"""Encoders whose files are incomplete, or say something unusual."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tiny_models import WIDTH, save_encoder, word_piece_tokenizer
from transformers import PreTrainedTokenizerFast, RobertaConfig, RobertaModel

from topicflow import ConfigError
from topicflow.embed.encoder import SentenceEncoder

TEXTS = ["Hi", "oven flour and a comet"]


def drop_weights(folder, part):
    path = folder / "model.safetensors"
    kept = {name: weight.clone() for name, weight in load_file(path).items() if part not in name}
    path.unlink()
    save_file(kept, path, {"format": "pt"})


@pytest.mark.parametrize("part", ["intermediate.dense", "position_embeddings", "output.LayerNorm"])
def test_missing_weights_are_an_error(tmp_path, part):
    save_encoder(tmp_path)
    drop_weights(tmp_path, part)
    with pytest.raises(ConfigError, match=f"lacks .*{part}"):
        SentenceEncoder(str(tmp_path)).encode(TEXTS)


def test_missing_weights_that_are_never_used_are_no_error(tmp_path):
    expected = save_encoder(tmp_path).encode(TEXTS, normalize_embeddings=True)
    drop_weights(tmp_path, "pooler")
    np.testing.assert_allclose(SentenceEncoder(str(tmp_path), backend="torch").encode(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("pattern", ["model.safetensors", "tokenizer*"])
def test_a_missing_or_damaged_file_is_a_clear_error(tmp_path, pattern):
    save_encoder(tmp_path)
    for path in tmp_path.glob(pattern):
        path.unlink()
    with pytest.raises(ConfigError, match="could not be loaded"):
        SentenceEncoder(str(tmp_path)).encode(TEXTS)


@pytest.mark.parametrize("backend", ["onnx", "torch"])
def test_a_saved_truncation_is_applied(tmp_path, backend):
    model = save_encoder(tmp_path / "whole")
    model.truncate_dim = WIDTH // 2
    model.save(str(tmp_path / "cut"), create_model_card=False)
    vectors = SentenceEncoder(str(tmp_path / "cut"), backend=backend).encode(TEXTS)
    assert vectors.shape == (2, WIDTH // 2)
    np.testing.assert_allclose(vectors, model.encode(TEXTS, normalize_embeddings=True), atol=1e-5)


@pytest.mark.parametrize(
    ("layers", "truncate_dim"), [([], 4), ([modules.Dense(8, 8)], None), ([modules.Dense(8, 5)], 3)]
)
def test_what_follows_static_token_vectors_is_applied(tmp_path, layers, truncate_dim):
    torch.manual_seed(0)
    table = modules.StaticEmbedding(word_piece_tokenizer(), embedding_dim=8)
    model = SentenceTransformer(modules=[table, *layers], truncate_dim=truncate_dim, device="cpu")
    model.save(str(tmp_path), create_model_card=False)
    expected = model.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(SentenceEncoder(str(tmp_path)).encode(TEXTS), expected, atol=1e-5)


def test_a_roberta_with_no_stated_length_reads_no_more_than_its_positions(tmp_path):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=word_piece_tokenizer(), pad_token="[PAD]")
    shape = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": WIDTH}
    RobertaModel(RobertaConfig(vocab_size=len(tokenizer), max_position_embeddings=66, **shape)).save_pretrained(
        tmp_path
    )
    tokenizer.save_pretrained(tmp_path)
    encoder = SentenceEncoder(str(tmp_path), backend="torch")
    assert encoder.card.max_tokens == 64
    assert np.isfinite(encoder.encode(["oven " * count for count in range(60, 68)])).all()
