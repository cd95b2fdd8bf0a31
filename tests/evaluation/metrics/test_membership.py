"""Measures of where a model put the texts."""

import numpy as np
import pytest

from topicflow.evaluation.metrics.membership import agreement, coverage, information_gain, text_match

TEXTS = [["the", "oven"], ["the", "goal"], ["the", "ball"]]
LABELS = np.array([0, 1, 1])


def test_a_word_that_is_in_every_text_gives_no_information():
    assert information_gain([["the"], ["goal"]], TEXTS, LABELS) == pytest.approx([0, np.log(3)])


def test_coverage_is_the_share_of_a_topics_texts_with_one_of_its_words():
    assert coverage([["oven"], ["goal"]], TEXTS, LABELS) == [1, 0.5]


def test_text_match_is_lowest_for_a_topic_that_is_half_another_subject():
    subjects = np.repeat([0, 1, 2, 3], 50)
    vectors = np.eye(8)[subjects] + np.random.default_rng(0).normal(0, 0.05, (200, 8))
    # The third topic is named for one of its two subjects, and the fourth has no texts.
    first, second, mixed, empty = text_match(np.eye(8)[[0, 1, 2, 7]], vectors, np.minimum(subjects, 2))
    assert (first, second, empty) == (1, 1, None)
    assert mixed > 0.5


def test_purity_is_one_for_a_perfect_match_and_lower_for_a_single_cluster():
    classes = ["a", "a", "b", "b"]
    assert agreement(classes, [5, 5, 2, 2])["purity"] == 1
    assert agreement(classes, [0, 0, 0, 0])["purity"] == pytest.approx(2 / 3)
