import numpy as np
import pytest

from topicflow.models.tracking.matching import majority, match, overlaps


def matched(old, new, favoured=()):
    """{new topic: old topic}, for two fits' labels of the same texts."""
    old = np.array(old)
    new = np.array(new)
    shared = overlaps(old, new, old.max() + 1, new.max() + 1)
    is_favoured = np.isin(np.arange(len(shared)), favoured)
    return match(shared, shared.sum(axis=1), shared.sum(axis=0), is_favoured)


def test_overlaps_leave_out_a_text_that_either_fit_has_no_topic_for():
    old = np.array([0, 0, 1, 1, -1, 1])
    new = np.array([2, 2, 0, 2, 1, -1])
    assert overlaps(old, new, 2, 3).tolist() == [[0, 0, 2], [1, 0, 1]]


def test_renumbered_topics_are_matched_though_a_fifth_of_the_texts_stray():
    rng = np.random.default_rng(0)
    old = np.repeat(np.arange(8), 50)
    renumbering = rng.permutation(8)
    new = renumbering[old]
    strays = rng.choice(400, 80, replace=False)
    new[strays] = rng.integers(8, size=80)
    assert matched(old, new) == {renumbering[topic]: topic for topic in range(8)}


def test_the_larger_part_of_a_split_keeps_the_topic():
    assert matched([0] * 100, [0] * 40 + [1] * 60) == {1: 0}


def test_the_larger_part_of_a_merge_lives_on_unless_the_other_is_favoured():
    old = [0] * 60 + [1] * 40
    assert matched(old, [0] * 100) == {0: 0}
    assert matched(old, [0] * 100, favoured=[1]) == {0: 1}


def test_unrelated_fits_have_no_match_even_for_a_favoured_topic():
    assert matched(np.repeat(np.arange(4), 4), np.tile(np.arange(4), 4), favoured=[0]) == {}


@pytest.mark.parametrize(("counts", "size", "expected"), [([2, 5, 3], 10, 1), ([3, 4, 3], 10, None), ([0, 0], 0, None)])
def test_a_majority_is_at_least_half(counts, size, expected):
    assert majority(np.array(counts), size) == expected
