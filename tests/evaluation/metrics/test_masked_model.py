"""Cloze questions put to a masked language model."""

import pytest

from topicflow import ConfigError
from topicflow.config import Config
from topicflow.evaluation.metrics.cpmi import Cloze, MaskedModel, cpmi

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "wine", "##s", "here"]


def save_tiny_bert(folder, *, with_head):
    """Save a BERT with random weights and a vocabulary of `TOKENS`, and return it."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertModel, BertTokenizer

    BertTokenizer(vocab={token: number for number, token in enumerate(TOKENS)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(TOKENS),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        # Large weights make the answers depend on the context.
        initializer_range=1.0,
    )
    torch.manual_seed(0)
    model = BertForMaskedLM(config) if with_head else BertModel(config)
    model.save_pretrained(folder)
    return model.eval()


@pytest.mark.slow
def test_an_answer_sums_the_target_words_tokens_with_the_right_words_masked(tmp_path):
    import torch

    model = save_tiny_bert(tmp_path, with_head=True)

    def log_probability(masked_text, position, token):
        token_ids = [TOKENS.index(piece) for piece in f"[CLS] {masked_text} [SEP]".split()]
        logits = model(torch.tensor([token_ids])).logits[0, 1 + position]
        return logits.log_softmax(-1)[TOKENS.index(token)].item()

    questions = [
        Cloze(("red", "wines", "here"), target=1, hidden=None),
        Cloze(("red", "wine"), target=0, hidden=1),
    ]
    two_tokens = log_probability("red [MASK] [MASK] here", 1, "wine")
    two_tokens += log_probability("red [MASK] [MASK] here", 2, "##s")
    other_word_hidden = log_probability("[MASK] [MASK]", 0, "red")
    answers = MaskedModel(str(tmp_path), device="cpu")(questions)
    assert answers == pytest.approx([two_tokens, other_word_hidden], abs=1e-4)


@pytest.mark.slow
def test_a_model_with_no_masked_word_head_is_refused(tmp_path):
    save_tiny_bert(tmp_path, with_head=False)
    with pytest.raises(ConfigError, match="no trained head"):
        cpmi([["red", "wine"]], [["red", "wine"]], MaskedModel(str(tmp_path)))


@pytest.mark.large_model
def test_a_real_masked_model_prefers_words_that_belong_together():
    text = ["yesterday", "the", "prime", "minister", "bought", "a", "green", "umbrella"]
    topics = [["prime", "minister"], ["yesterday", "green"]]
    related, unrelated = cpmi(topics, [text], MaskedModel(Config().score.cpmi_model))
    assert related > unrelated + 1
