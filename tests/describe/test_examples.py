import numpy as np
import pytest

from topicflow.describe.sentences import lexrank, typical
from topicflow.support.arrays import unit_rows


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
    picked = typical(unit_rows(np.vstack([duplicates, others])), 4)
    assert len(picked) == 4
    assert sum(row < len(duplicates) for row in picked) <= 1


@pytest.mark.download
def test_examples_belong_to_their_topic(fitted):
    topic_of = fitted.documents.set_index("id").topic
    for topic, examples in zip(fitted.topics.topic, fitted.topics.examples, strict=True):
        assert [topic_of[example["id"]] for example in examples] == [topic] * 3
