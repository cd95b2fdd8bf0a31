"""A chat model's answer counts as its expected value, or as certain if it has no probabilities."""

import math

import pytest
from scripted import ScriptedBackend, chat_with, completion, in_turn

from topicflow.evaluation.metrics.chat_scores import ctc_rating
from topicflow.llm.chat import Chat
from topicflow.llm.protocol import ChatSettings, Reply

TOPICS = [["oven", "flour"], ["comet", "orbit"]]
WITH_PROBABILITIES = completion("yes", top={"yes": math.log(0.75), "no": math.log(0.25)})


def test_a_reply_without_probabilities_changes_no_other_score(server):
    server.script = in_turn(WITH_PROBABILITIES, completion("yes"))
    assert ctc_rating(TOPICS, chat_with(server, concurrency=1)) == [pytest.approx(2.25), 3]


def test_a_local_model_is_scored_by_its_expected_grade(no_cached_replies):
    backend = ScriptedBackend()
    backend.reply = lambda request: Reply("yes", probabilities=[0.25, 0, 0, 0.75])
    assert ctc_rating(TOPICS, Chat(ChatSettings(), backend=backend)) == [2.25, 2.25]
