"""The HTTP back end against real OpenAI-compatible servers, on loopback."""

import pytest
from model_servers import llama_cpp, transformers_serve

from topicflow.llm.chat import Chat
from topicflow.llm.protocol import ChatSettings, Request

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = [pytest.mark.large_model, pytest.mark.slow]


@pytest.fixture(scope="module", params=[llama_cpp, transformers_serve])
def endpoint(request, tmp_path_factory):
    with request.param(MODEL, tmp_path_factory.mktemp("server")) as address:
        yield address


def test_choosing_and_writing(endpoint):
    chat = Chat(ChatSettings(endpoint=endpoint, model=MODEL, concurrency=2))
    example = ("What is the capital of Italy?", "Rome")
    questions = [(*example, f"What is the capital of {country}?") for country in ("France", "Germany")]
    choices = chat.choose("", [Request("Answer in one word.", turns, ("Berlin", "Paris")) for turns in questions])
    assert [choice and choice.option for choice in choices] == [1, 0], chat.problem
    replies = chat.ask("", [Request("Answer in one word.", questions[0])], lambda _, reply: reply)
    assert "Paris" in replies[0]
    assert chat.usage["tokens_in"] > chat.usage["tokens_out"] > 0


@pytest.mark.parametrize("endpoint", [llama_cpp], indirect=True)
def test_probabilities_are_read_and_a_prompt_past_the_window_costs_one_answer(endpoint):
    chat = Chat(ChatSettings(endpoint=endpoint, model=MODEL, concurrency=1))
    example = ("Is grass green?", "yes", "Is snow black?", "no")
    questions = ["Is it so? " * 5000, "Is the sky blue?"]
    too_long, choice = chat.choose(
        "", [Request("Say yes or no.", (*example, each), ("no", "yes")) for each in questions]
    )
    assert too_long is None
    assert "llm.document_characters" in chat.problem
    assert sum(choice.probabilities) == pytest.approx(1)
