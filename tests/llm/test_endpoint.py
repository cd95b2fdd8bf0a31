"""The endpoint back end, against a scripted server that fails in the ways that real ones do."""

import math
import re
from dataclasses import replace

import pytest
from scripted import ask_for_names, chat_with, completion, http_error, in_turn

import topicflow
from topicflow import ConfigError
from topicflow.config import build_config
from topicflow.llm.chat import Chat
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


@pytest.mark.parametrize(
    "fault", [http_error(429, "insufficient_quota"), http_error(402, "Pay up"), http_error(401, "Wrong key: sk-secret")]
)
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


def cap_of(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


@pytest.mark.parametrize(
    "refusal",
    [
        http_error(403, "You are not allowed to request logprobs from this model"),
        http_error(400, "Logprobs is not enabled for models/x"),
    ],
)
def test_a_refusal_of_probabilities_stops_no_call(server, refusal):
    server.script = lambda body: refusal if "logprobs" in body else completion("yes")
    assert chat_with(server).choose("", [YES_OR_NO])[0].option == 1


@pytest.mark.parametrize(
    "cut_off",
    [
        http_error(400, "Could not finish the message because max_tokens or model output limit was reached."),
        completion(None, "length"),
        completion("<think>\nWeather\n", "length"),
        completion("Thinking Process:\n\nFirst idea\nSecond", "length"),
    ],
    ids=["as an error", "hidden", "marked", "opened by the template"],
)
def test_the_cap_rises_until_thinking_fits_and_stays_there(server, cut_off):
    server.script = lambda body: completion("Hm.\n</think>\n\nRain") if cap_of(body) > 5000 else cut_off
    assert ask_for_names(chat_with(server, concurrency=1), 2) == ["Rain", "Rain"]
    assert list(map(cap_of, server.bodies)) == [32, 2048, 8192, 8192]
    assert "temperature" not in server.bodies[-1]


def test_the_cap_stops_at_its_setting_and_the_tokens_count(server):
    server.script = in_turn(completion(None, "length"))
    chat = chat_with(server, reply_tokens=3000, max_tokens=30, concurrency=1)
    assert ask_for_names(chat) == [None]
    assert "llm.reply_tokens" in chat.problem
    assert ask_for_names(chat) == [None]
    assert list(map(cap_of, server.bodies)) == [32, 2048, 3000]


def test_a_cap_that_the_server_has_no_room_for_is_lowered(server):
    def small(body):
        if cap_of(body) > 600:
            return http_error(400, "This model's maximum context length is 640 tokens.")
        return completion("Rain") if cap_of(body) > 400 else completion(None, "length")

    server.script = small
    assert ask_for_names(chat_with(server)) == ["Rain"]


def test_a_model_that_writes_on_without_end_gets_a_long_reply_once(server):
    server.script = in_turn(completion("Rain\nIt is about", "length"))
    assert ask_for_names(chat_with(server, concurrency=1), 2) == ["Rain", "Rain"]
    assert list(map(cap_of, server.bodies)) == [32, 2048, 32]


def test_content_may_be_a_list_of_chunks(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Snow"}]}
    server.script = in_turn(completion([thinking, {"type": "text", "text": "Rain"}]))
    assert ask_for_names(chat_with(server)) == ["Rain"]


def test_the_reply_outranks_its_first_token(server):
    server.script = in_turn(completion("The topic is Billing", top={"The": 0}))
    (choice,) = chat_with(server).choose("", [replace(YES_OR_NO, options=("Theatre", "Billing"))])
    assert (choice.option, choice.probabilities) == (1, None)


def test_a_refused_system_turn_joins_the_users_and_the_effort_is_sent(server):
    server.script = in_turn(http_error(400, "System role not supported"), completion("Rain"))
    assert ask_for_names(chat_with(server, reasoning_effort="low")) == ["Rain"]
    assert server.bodies[-1]["messages"] == [{"role": "user", "content": "Name it.\n\nRain 0"}]
    assert server.bodies[-1]["reasoning_effort"] == "low"


def test_openais_headers_go_to_no_other_endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private")
    server.script = in_turn(completion("Rain"))
    assert ask_for_names(chat_with(server)) == ["Rain"]
    assert "private" not in str(server.headers[0])


@pytest.mark.parametrize(
    "outage",
    [http_error(429, "busy"), http_error(503, "loading"), http_error(500, "oops"), completion("Sn", "error")],
    ids=["rate limit", "loading", "fault", "broken off"],
)
def test_a_minutes_outage_is_waited_out(server, outage):
    server.script = lambda body: completion("Rain") if server.seconds_waited > 60 else outage
    assert ask_for_names(chat_with(server, concurrency=1), 10) == ["Rain"] * 10


def test_a_server_that_restarts_is_waited_for_but_not_one_that_was_never_there(server, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    server.script = in_turn((None, None))
    chat = chat_with(server, concurrency=1)
    assert ask_for_names(chat) == [None]
    assert "cannot connect" in chat.problem
    assert server.seconds_waited == 0

    server.script = in_turn(completion("Rain"), *[(None, None)] * 7, completion("Snow"))
    assert ask_for_names(chat_with(server, concurrency=1), 2) == ["Rain", "Snow"]


def test_a_long_outage_is_waited_for_once_and_a_broken_reply_is_not_cached(server):
    server.script = in_turn(http_error(503, "down"))
    assert ask_for_names(chat_with(server, concurrency=1), 5) == [None] * 5
    assert server.seconds_waited == 90

    server.script = in_turn(completion("Sn", "error"))
    assert ask_for_names(chat_with(server)) == [None]
    server.script = in_turn(completion("Snow"))
    assert ask_for_names(chat_with(server)) == ["Snow"]


@pytest.mark.parametrize(
    "refusal",
    [http_error(403, "Your input was flagged"), http_error(400, "content_filter"), http_error(400, "Risky content")],
)
def test_refused_texts_cost_only_their_own_answers(server, refusal):
    server.script = lambda body: refusal if re.search(r"Rain \d'", str(body)) else completion("Weather")
    chat = chat_with(server)
    assert ask_for_names(chat, 12) == [None] * 10 + ["Weather"] * 2
    chat.require_replies()


def test_a_refusal_of_every_text_is_a_fault_of_the_key(server):
    server.script = in_turn(http_error(403, "Forbidden"))
    chat = chat_with(server, concurrency=1)
    assert ask_for_names(chat, 5) == [None] * 5
    assert len(server.bodies) == 2
    with pytest.raises(ConfigError, match="TOPICFLOW_LLM_KEY"):
        chat.require_replies()


@pytest.mark.parametrize("operation", ["", "/chat/completions"])
def test_azures_address_and_key_are_sent_as_azure_takes_them(server, monkeypatch, operation):
    monkeypatch.setenv("TOPICFLOW_LLM_KEY", "dummy-key")
    deployment = f"http://127.0.0.1:{server.server_port}/openai/deployments/mini"
    settings = {"llm.endpoint": f"{deployment}{operation}?api-version=2024-10-21", "llm.model": "mini"}
    server.script = in_turn(completion("Rain"))
    assert ask_for_names(Chat(build_config(None, settings).llm)) == ["Rain"]
    assert server.paths == ["/openai/deployments/mini/chat/completions?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == "dummy-key"
