"""Scores from a chat model: how its answers count, and the controls that it must pass first."""

import math

import numpy as np
import pytest
from planted import SUBJECTS, corpus
from scripted import ScriptedBackend, chat_with, completion

import topicflow
from topicflow.evaluation.metrics.chat_scores import ctc_rating
from topicflow.evaluation.metrics.controls import STOCK_TOPICS, run_controls
from topicflow.llm.chat import Chat
from topicflow.llm.protocol import ChatSettings, Reply

TOPICS = [["oven", "flour"], ["comet", "orbit"]]
PLANTED = [words.split()[:10] for words in SUBJECTS.values()]
WITH_PROBABILITIES = completion("yes", top={"yes": math.log(0.75), "no": math.log(0.25)})


def test_a_reply_without_probabilities_changes_no_other_score(server):
    of_first = {"same subject": WITH_PROBABILITIES, "random": completion("one topic"), "vague": completion("vague")}
    of_second = {"same subject": completion("mostly"), "random": completion("random"), "vague": completion("vague")}

    def script(body):
        question = body["messages"][-1]["content"]
        replies = of_first if "oven" in question else of_second
        return next(reply for wording, reply in replies.items() if wording in question)

    server.script = script
    assert ctc_rating(TOPICS, chat_with(server, concurrency=1)) == [
        pytest.approx((2.25 + 3 + 0) / 3),
        pytest.approx(2 / 3),
    ]


def test_a_local_model_is_scored_by_its_expected_grade(no_cached_replies):
    backend = ScriptedBackend()
    backend.reply = lambda request: Reply(request.options[-1], [0.25, *[0] * (len(request.options) - 2), 0.75])
    assert ctc_rating(TOPICS, Chat(ChatSettings(), backend=backend)) == [2.25, 2.25]


def test_the_controls_are_the_users_clearer_topics_and_muddles_of_their_words():
    topics = [[f"t{topic}w{word}" for word in range(10)] for topic in range(30)]
    topic_of = {word: topic for topic, words in enumerate(topics) for word in words}
    # Half of the user's lists are muddled themselves, which must not count against the judge.
    topics += [[f"t{(start + word) % 30}w{word}" for word in range(10)] for start in range(30)]

    def embed(words):
        return np.eye(30)[[topic_of.get(word, 0) for word in words]]

    def purity(lists):
        assert len(lists) == 40
        assert all(len(set(words)) == 10 for words in lists)
        return [-len({word.partition("w")[0] for word in words}) for words in lists]

    result = run_controls(purity, topics, embed, seed=0)
    assert (result.told, result.n_own, result.n_stock, result.passed) == (1, 20, 0, True)
    assert run_controls(lambda lists: [-value for value in purity(lists)], topics, embed, seed=0).told == 0
    few = run_controls(lambda lists: [len(words) for words in lists], TOPICS, embed, seed=0)
    assert (few.told, few.n_own, few.n_stock, few.passed) == (0.5, 2, len(STOCK_TOPICS) - 2, False)


def test_a_judge_that_likes_everything_gives_no_scores_and_holds_up_no_run(server):
    server.script = lambda body: completion(body["messages"][2]["content"])  # The answer to the first example.
    settings = {"llm": server.settings, "score.extra": "ctc-rating"}
    project = topicflow.run(corpus(10)[0], model="nmf", topics=4, segment=False, settings=settings)
    stored = project.table("scores").query("metric == 'ctc-rating'")
    assert stored.value.isna().tolist() == [True] * 5
    assert stored.note.str.contains("50% of the time .* gives no scores").all()
    with pytest.raises(topicflow.ConfigError, match="gives no scores"):
        project.score("ctc-rating")


@pytest.mark.large_model
def test_the_smallest_chat_model_is_refused_as_a_judge():
    with pytest.raises(topicflow.ConfigError, match=r"SmolLM2-135M-Instruct, told .* gives no scores"):
        topicflow.score(PLANTED, "ctc-rating", settings={"llm.model": "HuggingFaceTB/SmolLM2-135M-Instruct"})


@pytest.mark.large_model
def test_the_default_judge_passes_its_controls():
    scores = topicflow.score([*PLANTED, [words[3] for words in PLANTED]], "ctc-rating")
    assert scores.value.idxmin() == len(PLANTED)
    assert "flan-t5-large, told real topics from muddled ones" in scores.note[0]
