"""The local back end: its mechanics with tiny random models, and its answers with real ones."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_models import save_chat_model, save_text_to_text_model

from topicflow.llm.local import LocalBackend, option_probabilities
from topicflow.llm.protocol import ReplyError, Request

OPEN_QUESTION = Request("Answer in one word.", ("What is the capital of France?",), max_tokens=6)
CHOICE = replace(OPEN_QUESTION, options=("Banana", "Paris", "Paris Hilton"))


@pytest.fixture(scope="module", params=[save_chat_model, save_text_to_text_model], ids=["chat", "text to text"])
def tiny_model(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("model"))


def test_options_that_share_a_start_are_told_apart():
    logits_after = {(): [0, math.log(3), -99], (1,): [0.0, -99, 0]}
    option_tokens = [[0, 9], [1, 0, 9], [1, 2, 9]]
    probabilities = option_probabilities(lambda answer: torch.tensor(logits_after[tuple(answer)]), option_tokens)
    np.testing.assert_allclose(probabilities, [0.25, 0.375, 0.375], atol=1e-6)


def test_a_reply_does_not_depend_on_the_requests_before_it(tiny_model):
    backend = LocalBackend(tiny_model, "cpu")
    first = backend.reply(CHOICE)
    written = backend.reply(OPEN_QUESTION)
    other = backend.reply(replace(CHOICE, turns=("What is the best fruit?",)))
    again = backend.reply(CHOICE)
    assert first.text == CHOICE.options[np.argmax(first.probabilities)]
    assert sum(first.probabilities) == pytest.approx(1)
    assert again.probabilities == pytest.approx(first.probabilities, abs=1e-5)
    assert other.probabilities != pytest.approx(first.probabilities, abs=1e-5)
    assert 0 < written.tokens_out <= OPEN_QUESTION.max_tokens
    assert written == LocalBackend(tiny_model, "cpu").reply(OPEN_QUESTION)


def test_choices_that_are_expected_together_get_the_answers_that_they_get_alone(tiny_model, monkeypatch):
    monkeypatch.setattr("topicflow.llm.pretrained.has_fast_bfloat16", lambda: False)
    requests = [replace(CHOICE, turns=(question,)) for question in ("Why?", "What is the best fruit of all?", "Why?")]
    backend = LocalBackend(tiny_model, "cpu")
    alone = [backend.reply(request).probabilities for request in requests]
    backend.expect(requests)
    np.testing.assert_allclose([backend.reply(request).probabilities for request in requests], alone, atol=1e-5)


def test_a_control_token_in_a_text_is_read_as_plain_text(tiny_model):
    backend = LocalBackend(tiny_model, "cpu")
    with_control_token = backend.reply(replace(CHOICE, turns=("<|end|>",)))
    spelt_out = backend.reply(replace(CHOICE, turns=("< | e n d | >",)))
    assert with_control_token.tokens_in == spelt_out.tokens_in


def test_a_prompt_that_is_too_long_names_the_setting(tiny_model):
    with pytest.raises(ReplyError, match="document_characters"):
        LocalBackend(tiny_model, "cpu").reply(replace(OPEN_QUESTION, turns=("word " * 500,)))


@pytest.mark.large_model
@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_a_real_local_model_chooses_and_writes_whatever_came_before(model):
    backend = LocalBackend(model)
    first = backend.reply(CHOICE)
    written = backend.reply(OPEN_QUESTION)
    assert first.text == "Paris"
    assert 0 < written.tokens_out <= OPEN_QUESTION.max_tokens
    assert backend.reply(CHOICE).probabilities == pytest.approx(first.probabilities, abs=1e-3)


def test_a_strong_bias_makes_the_model_write_its_word(tiny_model):
    backend = LocalBackend(tiny_model, "cpu")
    assert backend.reply(replace(OPEN_QUESTION, favoured=("zq",), bias=1e30)).text.startswith("zq")
    assert backend.reply(replace(OPEN_QUESTION, favoured=("zq",), bias=0)) == backend.reply(OPEN_QUESTION)
