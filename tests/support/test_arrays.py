"""The shared array functions, beside their plain definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.support.arrays import largest, membership


@given(st.lists(st.sampled_from([0.0, 0.5, 1.0, -np.inf, np.nan]), max_size=12), st.integers(0, 14))
def test_the_largest_are_the_start_of_a_stable_sort(values, count):
    values = np.array(values)
    assert largest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()


def test_membership_weighs_each_row_in_its_group():
    matrix = membership(np.array([2, -1, 0, 2]), 4, np.array([1, 2, 3, 4]))
    assert matrix.toarray().tolist() == [[0, 0, 3, 0], [0, 0, 0, 0], [1, 0, 0, 4], [0, 0, 0, 0]]


def test_membership_refuses_a_label_beyond_the_groups():
    with pytest.raises(ValueError, match="label 2 among 2 groups"):
        membership(np.array([0, 2]), 2)
