"""Contextualized PMI, and the masked language model that answers its cloze questions."""

import numpy as np
import pytest
import torch
from tiny_models import BERT_TOKENS, save_tiny_bert

from topicflow import ConfigError
from topicflow.config import Config
from topicflow.evaluation.metrics.cpmi import Cloze, MaskedModel, cpmi

# The first topic's words share a text, and the second's do not.
TOPICS = [["red", "wine"], ["red", "bus"]]
TEXTS = [["Red", "wine", "here"], ["a", "bus"]]


def test_cpmi_is_zero_for_a_model_that_ignores_context():
    def model(questions):
        return np.array([-len(question.words[question.target]) for question in questions])

    assert cpmi(TOPICS, TEXTS, model) == [0, 0]


def test_cpmi_is_what_hiding_the_other_word_costs_and_zero_if_no_words_meet():
    def model(questions):
        return np.array([0.0 if question.hidden is None else -2.0 for question in questions])

    assert cpmi(TOPICS, TEXTS, model) == [2, 0]


def test_cpmi_asks_four_questions_for_each_sample():
    asked = []

    def model(questions):
        asked.extend(questions)
        return np.zeros(len(questions))

    texts = [["red", "wine", f"w{number}"] for number in range(200)]
    cpmi([["red", "wine"]], texts, model, samples=5)
    assert len(asked) == 5 * 4


@pytest.mark.slow
def test_an_answer_sums_the_target_words_tokens_with_the_right_words_masked(tmp_path):
    model = save_tiny_bert(tmp_path, with_head=True)

    def log_probability(masked_text, position, token):
        token_ids = [BERT_TOKENS.index(piece) for piece in f"[CLS] {masked_text} [SEP]".split()]
        logits = model(torch.tensor([token_ids])).logits[0, 1 + position]
        return logits.log_softmax(-1)[BERT_TOKENS.index(token)].item()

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
