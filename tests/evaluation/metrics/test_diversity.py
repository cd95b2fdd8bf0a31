"""Overlap between word lists."""

import pytest

from topicflow.evaluation.metrics.diversity import diversity, inverted_rbo, rank_biased_overlap


def test_a_word_in_two_lists_counts_half_in_each():
    assert diversity([["a", "b"], ["a", "b"]]) == [0.5, 0.5]
    assert diversity([["a"], ["b"]]) == [1, 1]


def test_rank_biased_overlap_has_its_reference_value():
    assert rank_biased_overlap(["a", "b", "c"], ["b", "a", "d"]) == pytest.approx(0.63)


def test_inverted_rbo_is_lower_for_a_repeated_list():
    assert inverted_rbo([["a", "b"], ["a", "b"], ["c", "d"]]) == pytest.approx([0.5, 0.5, 1])
