"""The search for the cheapest segmentation, which every method shares."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.segmentation.methods import decoding
from topicflow.segmentation.methods.decoding import best_cuts
from topicflow.segmentation.methods.kernel import Scatter
from topicflow.segmentation.methods.protocol import Limits

PENALTY = 2.0


def total_cost(cost, cuts, n_units):
    return sum(cost(start, end)[0] + PENALTY for start, end in pairwise([0, *cuts, n_units]))


def segmentations_under_ceiling(tokens, max_tokens):
    """Every list of cuts whose segments fit the ceiling, those with the fewest cuts first."""
    n_units = len(tokens)
    for n_cuts in range(n_units):
        for cuts in combinations(range(1, n_units), n_cuts):
            sizes = [tokens[start:end].sum() for start, end in pairwise([0, *cuts, n_units])]
            if max_tokens is None or max(sizes) <= max_tokens:
                yield list(cuts)


@given(
    seed=st.integers(0, 99),
    n_units=st.integers(2, 8),
    segments=st.none() | st.integers(1, 8),
    max_tokens=st.none() | st.integers(3, 9),
)
def test_the_decoder_is_optimal_within_its_limits(seed, n_units, segments, max_tokens):
    rng = np.random.default_rng(seed)
    cost = Scatter(rng.normal(size=(n_units, 3)))
    tokens = rng.integers(1, 4, n_units)
    allowed = list(segmentations_under_ceiling(tokens, max_tokens))
    if segments:
        fewest_segments = len(allowed[0]) + 1
        n_segments = min(n_units, max(segments, fewest_segments))
        allowed = [cuts for cuts in allowed if len(cuts) + 1 == n_segments]

    chosen = best_cuts(cost, tokens, PENALTY, Limits(segments, max_tokens))

    assert chosen in allowed
    least_cost = min(total_cost(cost, cuts, n_units) for cuts in allowed)
    assert total_cost(cost, chosen, n_units) == pytest.approx(least_cost)


def test_segments_may_be_longer_than_the_search_reaches():
    two_topics = np.repeat(np.eye(2, 64), [1000, 500], axis=0)
    noise = np.random.default_rng(0).normal(0, 0.2, two_topics.shape)
    scatter = Scatter(two_topics + noise)
    assert best_cuts(scatter, np.ones(1500), scatter.penalty, Limits()) == [1000]


def test_many_cuts_in_a_long_text_are_still_exact_in_number(monkeypatch):
    monkeypatch.setattr(decoding, "_EXACT_SEARCH_CELLS", 0)
    four_topics = np.repeat(np.eye(4), 25, axis=0)
    cuts = best_cuts(Scatter(four_topics), np.ones(100), 1, Limits(segments=9))
    assert len(set(cuts)) == 8
    assert {25, 50, 75} <= set(cuts)
