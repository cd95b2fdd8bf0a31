"""Added topics on planted vectors: a text is its subject's direction plus noise."""

import numpy as np
import pytest
from scipy import sparse

from topicflow.models.common.features import Features
from topicflow.models.tracking.added_topics import fit_added_topic, with_added_topics
from topicflow.support.arrays import unit_rows

SUBJECTS = np.array([0, 1, 2, 3] * 40)
IS_MEMBER = SUBJECTS == 3
INSIDE = np.flatnonzero(IS_MEMBER)
OUTSIDE = np.flatnonzero(~IS_MEMBER)
DIRECTIONS = np.random.default_rng(0).normal(size=(4, 48))
PLAIN_WORDS = [["the", "ticket"]] * len(SUBJECTS)


def features_of(subjects, seed):
    noise = np.random.default_rng(seed).normal(size=(len(subjects), 48))
    vectors = unit_rows(DIRECTIONS[subjects] + noise).astype(np.float32)
    no_terms = sparse.csr_matrix((len(subjects), 0))
    return Features(no_terms, vectors, vectors, np.zeros((len(subjects), 1), np.float32))


@pytest.fixture(scope="module")
def topic():
    return fit_added_topic(features_of(SUBJECTS, seed=1), PLAIN_WORDS, INSIDE, OUTSIDE, {"the"})


def test_it_takes_unseen_texts_of_its_subject_and_no_others(topic):
    is_taken = topic.log_odds(features_of(SUBJECTS, seed=2), PLAIN_WORDS) > 0
    np.testing.assert_array_equal(is_taken, IS_MEMBER)


def test_only_its_own_subject_is_familiar(topic):
    is_familiar = topic.is_familiar(features_of(SUBJECTS, seed=2))
    assert is_familiar[INSIDE].mean() >= 0.8
    assert not is_familiar[OUTSIDE].any()


def test_a_word_marks_it_out_where_the_vectors_do_not():
    one_subject = np.zeros(len(SUBJECTS), int)
    words = [["the", "ticket", "Zorblax"] if is_member else ["the", "ticket"] for is_member in IS_MEMBER]
    topic = fit_added_topic(features_of(one_subject, seed=1), words, INSIDE, OUTSIDE, {"the"})
    assert topic.words == ["zorblax", "ticket"]
    is_taken = topic.log_odds(features_of(one_subject, seed=2), words) > 0
    np.testing.assert_array_equal(is_taken, IS_MEMBER)


def test_it_wins_its_texts_and_moves_none_between_other_topics(topic):
    before = np.random.default_rng(0).dirichlet(np.ones(3), len(SUBJECTS))
    after = with_added_topics(before, [topic], features_of(SUBJECTS, seed=2), PLAIN_WORDS)
    np.testing.assert_allclose(after.sum(axis=1), 1)
    np.testing.assert_array_equal(after.argmax(axis=1), np.where(IS_MEMBER, 3, before.argmax(axis=1)))
    old_columns = after[:, :3]
    np.testing.assert_allclose(old_columns / old_columns.sum(axis=1, keepdims=True), before)
