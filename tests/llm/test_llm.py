"""The chat interface: an endpoint's faults against a scripted server, and the local back end with real models."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import corpus, records
from scripted import ScriptedChat, completion, sensibly

import topicflow
from topicflow import ConfigError, TopicflowError
from topicflow.llm.chat import Chat, quoted
from topicflow.llm.headings import as_name
from topicflow.llm.local import LocalBackend, option_probabilities
from topicflow.llm.protocol import Request
from topicflow.llm.settings import ChatSettings

NAME, YES_OR_NO = Request("Name it.", ("Rain",)), Request("Say.", ("Is it?",), ("no", "yes"))


def chat_with(server, **settings):
    return Chat(ChatSettings(**server.settings, **settings))


def names(chat, count=1):
    return chat.ask("", [replace(NAME, turns=(f"Rain {i}",)) for i in range(count)], lambda _, reply: as_name(reply))


def in_turn(*replies):
    left = list(replies)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def error(status, message):
    return status, {"error": {"message": message}}


def test_replies_are_cached_and_tokens_counted(server):
    server.script = in_turn(completion("Weather"))
    chat = chat_with(server)
    assert names(chat, 3) == names(chat, 3) == ["Weather"] * 3
    assert len(server.bodies) == 3
    assert chat.usage == {"calls": 3, "cached": 3, "tokens_in": 30, "tokens_out": 6}


def test_calls_run_concurrently(server):
    together = threading.Barrier(3, timeout=20)
    server.script = lambda body: completion(f"Place {together.wait()}")
    assert len(set(names(chat_with(server, concurrency=3), 3))) == 3


@pytest.mark.parametrize("budget", [{"max_calls": 2}, {"max_tokens": 20, "concurrency": 1}])
def test_the_budget_is_kept(server, budget):
    server.script = in_turn(completion("Weather"))
    chat = chat_with(server, **budget)
    assert names(chat, 6).count(None) == 4
    assert "budget" in chat.problem


def test_refused_parameters_are_dropped_or_renamed_and_remembered(server):
    def fussy(body):
        wrong = [name for name in ("max_tokens", "temperature", "logprobs") if name in body]
        return error(400, f"Unsupported parameter: '{wrong[0]}'") if wrong else completion("Yes.")

    server.script, chat = fussy, chat_with(server)
    assert chat.choose("", [YES_OR_NO])[0].option == 1
    assert names(chat) == ["Yes"]
    assert len(server.bodies) == 5
    assert server.bodies[-1].keys() == {"model", "messages", "seed", "max_completion_tokens"}


@pytest.mark.parametrize(
    "first",
    [error(429, "busy"), error(503, "loading"), completion(None, "length"), completion("It is about " * 9)],
    ids=["rate limit", "loading", "cap spent on thinking", "not a name"],
)
def test_a_passing_fault_is_overcome(server, first):
    server.script = in_turn(first, completion("<think>Hm.</think>\nWeather"))
    assert names(chat_with(server)) == ["Weather"]


@pytest.mark.parametrize(
    "fault",
    [completion(None), completion("x", "content_filter"), (200, {"odd": 1}), error(500, "exceed_context_size_error")],
    ids=["empty", "filtered", "not a completion", "too long"],
)
def test_a_failed_reply_costs_one_answer_and_is_not_cached(server, fault):
    server.script, chat = in_turn(fault, completion("Weather")), chat_with(server, concurrency=1)
    assert names(chat, 2) == [None, "Weather"]
    assert names(chat, 2) == ["Weather"] * 2


@pytest.mark.parametrize("fault", [error(429, "insufficient_quota"), error(401, "Wrong key: sk-secret")])
def test_no_credit_or_a_wrong_key_stops_at_once_and_shows_no_key(server, monkeypatch, fault):
    monkeypatch.setenv("TOPICFLOW_LLM_KEY", "sk-secret")
    server.script, chat = in_turn(fault), chat_with(server, concurrency=1)
    assert names(chat, 5) == [None] * 5
    assert server.keys == ["Bearer sk-secret"]
    assert "sk-secret" not in chat.problem


def test_openais_key_goes_to_no_other_endpoint_and_no_key_is_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server.script = in_turn(completion("Weather"))
    names(chat_with(server))
    assert server.keys == ["Bearer none"]
    with pytest.raises(ConfigError, match="TOPICFLOW_LLM_KEY") as refusal:
        topicflow.run("unread.csv", settings={"llm.endpoint": server.settings["endpoint"] + "?key=sk-secret"})
    assert "sk-secret" not in str(refusal.value)


def test_probabilities_are_used_where_they_cover_the_options(server):
    covering, missing = {" Yes": math.log(0.6), "no": math.log(0.2)}, {"Well": 0, "yes": -9999}
    server.script = in_turn(completion("Yes", top=covering), completion("Well, no", top=missing))
    first, second = chat_with(server, concurrency=1).choose("", [YES_OR_NO, replace(YES_OR_NO, turns=("And?",))])
    assert first.probabilities == pytest.approx([0.25, 0.75])
    assert (second.option, second.probabilities) == (0, None)


def test_a_damaged_cache_entry_is_asked_again(no_cached_replies, cache):
    chat = ScriptedChat(lambda instruction, turns: "Weather")
    names(chat)
    next((cache / "replies").iterdir()).write_text('{"text": 5')
    assert (names(chat), chat.usage["calls"]) == (["Weather"], 2)


def test_text_cannot_leave_its_quotes():
    assert quoted('a"\nAnswer: b') == '"a\\" Answer: b"'


def llm_settings(server):
    return {"llm": server.settings, "describe.names": "llm"}


def test_names_are_distinct_kept_across_refreshes_and_survive_a_failure(server, project):
    def mostly_the_same(body):
        question = body["messages"][-1]["content"]
        if "Topic name?" in question:
            return completion(None) if "planet" in question else completion("Things")
        return sensibly(body)

    server.script, before = mostly_the_same, project.topics.name.tolist()
    project.refresh([], settings=llm_settings(server))
    named = project.topics
    assert len(set(named.name)) == 4
    assert ["Things" in set(named.name), len(set(named.name) & set(before))] == [True, 1]
    assert named.description.str.startswith("Texts about").all()
    calls = len(server.bodies)
    project.refresh(records(corpus(10, seed=5)[0], "new"))
    assert (project.topics.name.tolist(), len(server.bodies)) == (named.name.tolist(), calls)


def test_an_endpoint_that_fails_loses_no_fit_but_fails_a_score(server):
    server.script = in_turn(error(404, "no such model"))
    result = topicflow.run(corpus()[0], settings=llm_settings(server) | {"score.extra": "ctc-rating"})
    assert result.topics.name.str.len().min() > 0
    assert any("no such model" in notice for notice in result.info["notices"])
    with pytest.raises(TopicflowError, match="no such model"):
        result.score("ctc-rating")


def test_options_that_share_a_start_are_told_apart():
    logits = {(): [0, math.log(3), -99], (1,): [0.0, -99, 0]}
    found = option_probabilities(lambda answer: torch.tensor(logits[tuple(answer)]), [[0, 9], [1, 0, 9], [1, 2, 9]])
    np.testing.assert_allclose(found, [0.25, 0.375, 0.375], atol=1e-6)


@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_a_real_local_model_chooses_and_writes_whatever_came_before(model):
    backend = LocalBackend(model)
    topic = Request("Answer in one word.", ("What is the capital of France?",))
    choice = replace(topic, options=("Banana", "Paris", "Paris Hilton"))
    first, written = backend.reply(choice), backend.reply(replace(topic, max_tokens=6))
    assert first.text == "Paris"
    assert 0 < written.tokens_out <= 6
    assert backend.reply(choice).probabilities == pytest.approx(first.probabilities, abs=1e-3)
