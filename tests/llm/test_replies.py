"""Finding the answer among a model's thinking and lead-ins."""

import pytest

from topicflow.llm.chat import answer_line, has_whole_answer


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
