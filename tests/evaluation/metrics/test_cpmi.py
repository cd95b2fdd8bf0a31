"""Contextualized PMI, and the masked language model that answers its cloze questions."""

import sys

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


def helped_by(nats):
    """A model to which each word gives this much information about any other."""
    return lambda questions: np.array(
        [-nats * len(question.masked) * (len(question.masked) - 1) for question in questions]
    )


def test_cpmi_is_zero_for_a_model_that_ignores_context():
    def model(questions):
        return np.array([-sum(len(question.words[at]) for at in question.masked) for question in questions])

    assert cpmi(TOPICS, TEXTS, model) == [0, 0]


def test_cpmi_is_what_hiding_the_other_word_costs_and_pairs_that_never_meet_count_as_zero():
    assert cpmi([*TOPICS, ["red", "wine", "bus"], ["red"]], TEXTS, helped_by(2)) == pytest.approx([2, 0, 2 / 3, 0])


def test_a_pair_counts_by_how_often_its_words_meet_and_not_by_how_common_they_are():
    apart = [["red", f"w{number}"] for number in range(3)]
    assert cpmi(TOPICS[:1], TEXTS + apart, helped_by(2)) == pytest.approx([2 / np.sqrt(4 * 1)])
    together = [["red", "wine", f"w{number}"] for number in range(50)]
    assert cpmi(TOPICS[:1], together, helped_by(2)) == pytest.approx([2])


def test_cpmi_reads_phrases_and_the_ends_of_texts_with_three_questions_for_each_sample():
    asked = []

    def model(questions):
        asked.extend(questions)
        return np.zeros(len(questions))

    texts = [["so"] * 20 + ["New", "York", "wine", f"w{number}"] for number in range(200)]
    cpmi([["new york", "wine", "york"]], texts, model, samples=4)
    masked = {" ".join(question.words[at] for at in sorted(question.masked)) for question in asked}
    assert masked == {"New York", "wine", "New York wine", "York", "York wine"}
    assert len(asked) == 4 * 3


@pytest.mark.slow
def test_an_answer_sums_the_tokens_of_the_masked_words(tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[MaskedModel.__module__], "has_fast_bfloat16", lambda: False)
    model = save_tiny_bert(tmp_path, with_head=True)

    def log_probability(masked_text, position, token):
        token_ids = [BERT_TOKENS.index(piece) for piece in f"[CLS] {masked_text} [SEP]".split()]
        logits = model(torch.tensor([token_ids])).logits[0, 1 + position]
        return logits.log_softmax(-1)[BERT_TOKENS.index(token)].item()

    questions = [Cloze(("red", "wines", "here"), frozenset([1])), Cloze(("red", "wine"), frozenset([0, 1]))]
    two_tokens = log_probability("red [MASK] [MASK] here", 1, "wine")
    two_tokens += log_probability("red [MASK] [MASK] here", 2, "##s")
    two_words = log_probability("[MASK] [MASK]", 0, "red") + log_probability("[MASK] [MASK]", 1, "wine")
    answers = MaskedModel(str(tmp_path), device="cpu")(questions)
    assert answers == pytest.approx([two_tokens, two_words], abs=1e-4)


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
