"""The sentences and typical texts that describe a topic."""

import numpy as np
import pytest

from topicflow.describe.sentences import as_sentence, lexrank, split_sentences, topic_sentences, typical_texts
from topicflow.support.arrays import unit_rows


def test_titles_and_initials_end_no_sentence():
    text = "Mr. Lee met Sen. J. Smith in the U.S. Senate. They built AGI. It\nworks!今日は晴れ。明日は雨。"
    assert split_sentences(text)[:2] == ["Mr. Lee met Sen. J. Smith in the U.S. Senate.", "They built AGI."]
    assert split_sentences(text)[-1] == "明日は雨。"


def test_sentences_show_the_range_and_hold_no_personal_data():
    texts = [
        "Hello. The refund for my jacket has still not arrived.",
        "The refund for my jacket has still not arrived.",
        "Please send the refund for my jacket to jo@example.com today.",
        "Call 020 7946 0958 about the refund for my jacket today.",
        "I returned the kettle and would like my money back.",
        "The refund was paid to a card that I have closed.",
    ]
    texts += ["Something else altogether."] * 3
    vectors = unit_rows(np.array([[1, 1, 0, 0]] * 4 + [[1, 0.5, 1, 0], [1, 0.5, 0, 1]] + [[0, 0, -1, -1]] * 3, float))
    picked = topic_sentences(texts, np.arange(9), vectors, ["refund", "jacket"])
    assert picked[0].text == texts[1]
    assert {quotation.text for quotation in picked[1:]} == set(texts[4:6])


def test_a_sentence_is_closed_and_a_long_one_is_marked_as_cut():
    assert as_sentence("where is my card") == "Where is my card."
    assert as_sentence("iPhone broke,") == "iPhone broke."
    assert as_sentence("word " * 100).endswith("word…")


def test_lexrank_puts_the_hub_of_a_star_first():
    star = np.eye(5)
    star[2, :] = 1
    star[:, 2] = 1
    scores = lexrank(star)
    assert scores.argmax() == 2
    assert scores.sum() == pytest.approx(1)
    assert scores[0] == pytest.approx(scores[4])


def test_examples_leave_out_near_duplicates():
    duplicates = np.ones((5, 20))
    others = 1 + np.random.default_rng(0).normal(size=(10, 20))
    picked = typical_texts(unit_rows(np.vstack([duplicates, others])), 4)
    assert len(picked) == 4
    assert sum(row < len(duplicates) for row in picked) <= 1


@pytest.mark.download
def test_examples_belong_to_their_topic(fitted):
    topic_of = fitted.documents.set_index("id").topic
    for topic, examples in zip(fitted.topics.topic, fitted.topics.examples, strict=True):
        assert [topic_of[example["id"]] for example in examples] == [topic] * 3
