"""The boundary metrics agree with the segeval library."""

import numpy as np
import pytest
import segeval
from hypothesis import given
from hypothesis import strategies as st

from topicflow.segmentation.evaluate import boundary_similarity, pk, window_diff


def segment_lengths(boundaries, n_units):
    return np.diff([0, *boundaries, n_units]).tolist()


@given(n_units=st.integers(6, 30), data=st.data())
def test_boundary_metrics_are_segevals(n_units, data):
    any_boundaries = st.sets(st.integers(1, n_units - 1), max_size=8).map(sorted)
    true = data.draw(any_boundaries)
    predicted = data.draw(any_boundaries)
    lengths = [segment_lengths(predicted, n_units), segment_lengths(true, n_units)]
    assert pk(n_units, true, predicted) == pytest.approx(float(segeval.pk(*lengths)))
    assert window_diff(n_units, true, predicted) == pytest.approx(float(segeval.window_diff(*lengths)))
    if true or predicted:
        assert boundary_similarity(true, predicted) == pytest.approx(float(segeval.boundary_similarity(*lengths)))
