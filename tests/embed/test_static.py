"""Static token vectors, published or distilled."""

import numpy as np
from model2vec import StaticModel
from planted import corpus
from tiny_models import save_encoder, word_piece_tokenizer

from topicflow.embed.encoder import SentenceEncoder

TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(2)[0]]


def test_a_published_static_model_gives_the_vectors_of_model2vec(tmp_path):
    tokenizer = word_piece_tokenizer()
    table = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 8)).astype(np.float32)
    model = StaticModel(table, tokenizer, normalize=True)
    model.save_pretrained(tmp_path / "static")
    vectors = SentenceEncoder(str(tmp_path / "static")).encode(TEXTS)
    np.testing.assert_allclose(vectors, model.encode(TEXTS), atol=1e-3)


def test_distilled_vectors_follow_the_words_and_not_their_order_or_punctuation(tmp_path):
    save_encoder(tmp_path)
    encoder = SentenceEncoder(str(tmp_path), variant="static", backend="torch")
    original, reordered, other = encoder.encode(["oven flour", "flour, oven!", "comet orbit"])
    np.testing.assert_allclose(reordered, original, atol=1e-6)
    assert original @ other < 0.9
