"""What holds for every segmenter, and the decoder that they share."""

import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import long_document, sentence

import topicflow
from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmenters import METHODS, decoding
from topicflow.segmenters.decoding import best_cuts
from topicflow.segmenters.kernel import Scatter
from topicflow.segmenters.protocol import Limits

TEXT, CHANGES = long_document(["cooking", "football", "astronomy"])
every_method = pytest.mark.parametrize("method", METHODS)


def assert_tiles(text, segments):
    assert [s["start"] for s in segments] == [0, *(s["end"] for s in segments[:-1])]
    assert [s["text"] for s in segments] == [text[s["start"] : s["end"]] for s in segments]
    assert segments[-1]["end"] == len(text)


@every_method
def test_planted_boundaries_are_found(method):
    segments = topicflow.segment(TEXT, method=method)
    assert [s["start"] for s in segments[1:]] == CHANGES
    assert all(0.5 < s["confidence"] <= 1 for s in segments[1:])


@every_method
@pytest.mark.parametrize("text", [long_document(["music"], 40)[0], "One sentence.", "Yes. " * 50, " \n", "👍"])
def test_one_topic_stays_whole(method, text):
    assert [s["text"] for s in topicflow.segment(text, method=method)] == [text]


@every_method
@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_a_given_count_is_exact(method, count):
    segments = topicflow.segment(TEXT, method=method, segments=count)
    assert len(segments) == count
    assert_tiles(TEXT, segments)


@every_method
@pytest.mark.parametrize("text", [TEXT, TEXT.replace(".", "").replace(",", ""), "银行提高利率" * 80, "a,b." * 200])
def test_the_token_ceiling_holds(method, text):
    segments = topicflow.segment(text, method=method, max_tokens=30, settings={"text.languages": "en"})
    assert SentenceEncoder().count_tokens([s["text"] for s in segments]).max() <= 30
    assert_tiles(text, segments)


@every_method
def test_given_units_are_indexed_and_carry_speakers_and_times(method):
    rng = random.Random(0)
    units = [sentence(subject, rng) for subject in ["banking"] * 10 + ["medicine"] * 10]
    record = {"units": units, "speakers": ["A", "B"] * 10, "start_seconds": list(range(0, 100, 5))}
    (result,) = topicflow.segment([record], method=method)
    assert result["boundaries"] == [10]
    first = result["segments"][0]
    assert (first["speakers"], first["start_seconds"], first["end_seconds"]) == (["A", "B"], 0, 50)
    assert_tiles("\n".join(units), result["segments"])


@every_method
def test_granularity_and_minimum_size(method):
    def count(**settings):
        return len(topicflow.segment(TEXT, method=method, settings={"segment": settings}))

    assert count(granularity=0.05) <= count() < count(granularity=20)
    assert count(min_sentences=20) <= 2


@every_method
def test_a_count_that_cannot_be_met_is_reported(method, caplog):
    assert len(topicflow.segment({"units": ["One.", "Two."]}, method=method, segments=5)) == 2
    assert "exactly 5" in caplog.text


def total(cost, cuts, n, penalty):
    return sum(cost(start, end)[0] + penalty for start, end in pairwise([0, *cuts, n]))


@given(st.integers(0, 99), st.integers(2, 8), st.none() | st.integers(1, 8), st.none() | st.integers(3, 9))
def test_the_decoder_is_optimal_within_its_limits(seed, n, segments, max_tokens):
    rng = np.random.default_rng(seed)
    cost, tokens = Scatter(rng.normal(size=(n, 3))), rng.integers(1, 4, n)
    allowed = [
        list(cuts)
        for count in range(n)
        for cuts in combinations(range(1, n), count)
        if all(tokens[start:end].sum() <= (max_tokens or 99) for start, end in pairwise([0, *cuts, n]))
    ]
    if segments:
        wanted = min(n, max(segments, len(allowed[0]) + 1))
        allowed = [cuts for cuts in allowed if len(cuts) + 1 == wanted]
    found = best_cuts(cost, tokens, 2.0, Limits(segments, max_tokens))
    assert found in allowed
    assert total(cost, found, n, 2) == pytest.approx(min(total(cost, cuts, n, 2) for cuts in allowed))


def test_segments_may_be_longer_than_the_search_reaches():
    vectors = np.repeat(np.eye(2, 64), [1000, 500], axis=0) + np.random.default_rng(0).normal(0, 0.2, (1500, 64))
    scatter = Scatter(vectors)
    assert best_cuts(scatter, np.ones(1500), scatter.penalty, Limits()) == [1000]


def test_many_cuts_in_a_long_text_are_still_exact_in_number(monkeypatch):
    monkeypatch.setattr(decoding, "_EXACT_SEARCH_CELLS", 0)
    cuts = best_cuts(Scatter(np.repeat(np.eye(4), 25, axis=0)), np.ones(100), 1, Limits(segments=9))
    assert len(set(cuts)) == 8
    assert {25, 50, 75} <= set(cuts)
