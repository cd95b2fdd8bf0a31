"""The endpoint back end, against a scripted server that fails in the ways that real ones do."""

import math
from dataclasses import replace

import pytest
from scripted import ask_for_names, chat_with, completion, http_error, in_turn

import topicflow
from topicflow import ConfigError
from topicflow.llm.protocol import Request

YES_OR_NO = Request("Say.", ("Is it?",), ("no", "yes"))


def test_refused_parameters_are_dropped_or_renamed_and_remembered(server):
    def fussy(body):
        for name in ("max_tokens", "temperature", "logprobs"):
            if name in body:
                return http_error(400, f"Unsupported parameter: '{name}'")
        return completion("Yes.")

    server.script = fussy
    chat = chat_with(server)
    assert chat.choose("", [YES_OR_NO])[0].option == 1
    assert ask_for_names(chat) == ["Yes"]
    assert len(server.bodies) == 5
    assert server.bodies[-1].keys() == {"model", "messages", "seed", "max_completion_tokens"}


@pytest.mark.parametrize(
    "first",
    [http_error(429, "busy"), http_error(503, "loading"), completion(None, "length"), completion("It is about " * 9)],
    ids=["rate limit", "loading", "cap spent on thinking", "not a name"],
)
def test_a_passing_fault_is_overcome(server, first):
    server.script = in_turn(first, completion("<think>Hm.</think>\nWeather"))
    assert ask_for_names(chat_with(server)) == ["Weather"]


@pytest.mark.parametrize(
    "fault",
    [
        completion(None),
        completion("x", "content_filter"),
        (200, {"odd": 1}),
        http_error(500, "exceed_context_size_error"),
    ],
    ids=["empty", "filtered", "not a completion", "too long"],
)
def test_a_failed_reply_costs_one_answer_and_is_not_cached(server, fault):
    server.script = in_turn(fault, completion("Weather"))
    chat = chat_with(server, concurrency=1)
    assert ask_for_names(chat, 2) == [None, "Weather"]
    assert ask_for_names(chat, 2) == ["Weather"] * 2


@pytest.mark.parametrize("fault", [http_error(429, "insufficient_quota"), http_error(401, "Wrong key: sk-secret")])
def test_no_credit_or_a_wrong_key_stops_at_once_and_shows_no_key(server, monkeypatch, fault):
    monkeypatch.setenv("TOPICFLOW_LLM_KEY", "sk-secret")
    server.script = in_turn(fault)
    chat = chat_with(server, concurrency=1)
    assert ask_for_names(chat, 5) == [None] * 5
    assert server.keys == ["Bearer sk-secret"]
    assert "sk-secret" not in chat.problem


def test_openais_key_goes_to_no_other_endpoint_and_no_key_is_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server.script = in_turn(completion("Weather"))
    ask_for_names(chat_with(server))
    assert server.keys == ["Bearer none"]
    with pytest.raises(ConfigError, match="TOPICFLOW_LLM_KEY") as refusal:
        topicflow.run("unread.csv", settings={"llm.endpoint": server.settings["endpoint"] + "?key=sk-secret"})
    assert "sk-secret" not in str(refusal.value)


def test_probabilities_are_used_where_they_cover_the_options(server):
    covering = {" Yes": math.log(0.6), "no": math.log(0.2)}
    missing = {"Well": 0, "yes": -9999}
    server.script = in_turn(completion("Yes", top=covering), completion("Well, no", top=missing))
    first, second = chat_with(server, concurrency=1).choose("", [YES_OR_NO, replace(YES_OR_NO, turns=("And?",))])
    assert first.probabilities == pytest.approx([0.25, 0.75])
    assert second.option == 0
    assert second.probabilities is None
