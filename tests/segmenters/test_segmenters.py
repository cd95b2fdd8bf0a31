"""What holds for every segmenter, and the decoder that they share."""

import random
from functools import partial
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import labelled, long_document, sentence

import topicflow
from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmenters import METHODS, TRAINED, decoding
from topicflow.segmenters.decoding import best_cuts
from topicflow.segmenters.kernel import Scatter
from topicflow.segmenters.protocol import Limits

TEXT, CHANGES = long_document(["cooking", "football", "astronomy"])
# tadam cuts at least every six units, and these two cut by a rule that is relative to the document.
ALWAYS_CUT = {"tadam", "texttiling", "c99"}


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def segment(method, tmp_path_factory):
    """`topicflow.segment` with this method, which is first trained if it comes untrained."""
    config = {"segment.method": method}
    if method in TRAINED and not TRAINED[method].shipped:
        config["segment.weights"] = tmp_path_factory.mktemp("weights") / "a.safetensors"
        topicflow.train(labelled(30), config["segment.weights"], method=method, settings={"train.steps": 150})
    return partial(topicflow.segment, config=config)


def assert_tiles(text, segments):
    assert [s["start"] for s in segments] == [0, *(s["end"] for s in segments[:-1])]
    assert [s["text"] for s in segments] == [text[s["start"] : s["end"]] for s in segments]
    assert segments[-1]["end"] == len(text)


def test_planted_boundaries_are_found(method, segment):
    segments = segment(TEXT)
    starts = [s["start"] for s in segments[1:]]
    if method == "tadam":
        # It finds a change only at the end of one of its short runs.
        text, changes = long_document(["cooking", "football", "astronomy"], 6)
        assert changes[0] in [s["start"] for s in segment(text)]
    else:
        assert set(starts) >= set(CHANGES) if method in ALWAYS_CUT else starts == CHANGES
    assert all(0.5 < s["confidence"] <= 1 for s in segments[1:])


@pytest.mark.parametrize("text", [long_document(["music"], 40)[0], "One sentence.", "Yes. " * 50, " \n", "👍"])
def test_one_topic_stays_whole(method, segment, text):
    segments = segment(text)
    assert_tiles(text, segments)
    assert len(segments) == 1 or (method in ALWAYS_CUT and len(text) > 100)


@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_a_given_count_is_exact(segment, count):
    segments = segment(TEXT, segments=count)
    assert len(segments) == count
    assert_tiles(TEXT, segments)


@pytest.mark.parametrize("text", [TEXT, TEXT.replace(".", "").replace(",", ""), "银行提高利率" * 80, "a,b." * 200])
def test_the_token_ceiling_holds(segment, text):
    segments = segment(text, max_tokens=30, settings={"text.languages": "en"})
    assert SentenceEncoder().count_tokens([s["text"] for s in segments]).max() <= 30
    assert_tiles(text, segments)


def test_given_units_are_indexed_and_carry_speakers_and_times(segment):
    rng = random.Random(0)
    units = [sentence(subject, rng) for subject in ["banking"] * 10 + ["medicine"] * 10]
    record = {"units": units, "speakers": ["A", "B"] * 10, "start_seconds": list(range(0, 100, 5))}
    (result,) = segment([record], segments=2)
    assert result["boundaries"] == [10]
    first = result["segments"][0]
    assert (first["speakers"], first["start_seconds"], first["end_seconds"]) == (["A", "B"], 0, 50)
    assert_tiles("\n".join(units), result["segments"])


def test_granularity_and_minimum_size(segment):
    def count(**settings):
        return len(segment(TEXT, settings={"segment": settings}))

    assert count(granularity=0.05) <= count() < count(granularity=20)
    assert count(min_sentences=20) <= 2


def test_a_count_that_cannot_be_met_is_reported(segment, caplog):
    assert len(segment({"units": ["One.", "Two."]}, segments=5)) == 2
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
