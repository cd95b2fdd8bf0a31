"""The chat client: its cache, concurrency and budget, and finding the answer in a reply."""

import threading

import pytest
from scripted import ScriptedChat, ask_for_names, chat_with, completion, in_turn

from topicflow import ConfigError
from topicflow.llm.chat import answer_line, has_whole_answer, quoted


def test_replies_are_cached_and_tokens_counted(server):
    server.script = in_turn(completion("Weather"))
    chat = chat_with(server)
    assert ask_for_names(chat, 3) == ["Weather"] * 3
    assert ask_for_names(chat, 3) == ["Weather"] * 3
    assert len(server.bodies) == 3
    assert chat.usage == {"calls": 3, "cached": 3, "tokens_in": 30, "tokens_out": 6}


def test_calls_run_concurrently(server):
    # No call is answered until all three have arrived.
    barrier = threading.Barrier(3, timeout=20)
    server.script = lambda body: completion(f"Place {barrier.wait()}")
    names = ask_for_names(chat_with(server, concurrency=3), 3)
    assert len(set(names)) == 3


@pytest.mark.parametrize("budget", [{"max_calls": 2}, {"max_tokens": 20, "concurrency": 1}])
def test_the_budget_is_kept(server, budget):
    server.script = in_turn(completion("Weather"))
    chat = chat_with(server, **budget)
    assert ask_for_names(chat, 6).count(None) == 4
    assert "budget" in chat.problem


def test_a_damaged_cache_entry_is_asked_again(no_cached_replies, cache):
    chat = ScriptedChat(lambda instruction, turns: "Weather")
    ask_for_names(chat)
    entry = next((cache / "replies").iterdir())
    entry.write_text('{"text": 5')
    assert ask_for_names(chat) == ["Weather"]
    assert chat.usage["calls"] == 2


def test_text_cannot_leave_its_quotes():
    assert quoted('a"\nAnswer: b') == '"a\\" Answer: b"'


def test_a_back_ends_config_error_is_raised_as_it_is(no_cached_replies):
    def misconfigured(instruction, turns):
        raise ConfigError("embed.device is wrong")

    with pytest.raises(ConfigError, match="device is wrong"):
        ask_for_names(ScriptedChat(misconfigured))


def test_cached_thinking_is_asked_again(no_cached_replies, cache):
    chat = ScriptedChat(lambda instruction, turns: "Weather")
    ask_for_names(chat)
    next((cache / "replies").iterdir()).write_text('{"text": "<think>"}')
    assert ask_for_names(chat) == ["Weather"]


@pytest.mark.parametrize(
    "written",
    [
        "Billing\nBecause it is about bills.",
        "<think>\nIt may be Theatre.\n</think>\n\nBilling",
        "It may be Theatre.\n</think>\n\nBilling",
        "[THINK]Theatre[/THINK]Billing",
        "<thought>Theatre</thought>Billing",
        "<|channel|>analysis<|message|>Theatre<|end|><|start|>assistant<|channel|>final<|message|>Billing",
        "<think>Theatre</think>\n<answer>\nBilling\n</answer>",
        "Here is a topic name:\n\nBilling",
        "Sure!\n**Topic name:**\n```\nBilling\n```",
        "Sure, here's a name for it: Billing",
        "主题名称\uff1a\nBilling",
    ],
)
def test_the_answer_is_found(written):
    assert answer_line(written) == "Billing"
    assert has_whole_answer(written + "\n")


@pytest.mark.parametrize("written", ["<think>", "<think>\nTheatre\n", "Theatre\n</think>\n", "Here is a topic name:\n"])
def test_thinking_or_a_lead_in_alone_is_no_answer(written):
    assert answer_line(written) == ""
    assert not has_whole_answer(written)


def test_a_colon_within_an_answer_stays():
    assert answer_line("Cards: lost or stolen") == "Cards: lost or stolen"
