"""What holds for every segmenter, through `topicflow.segment` and the default encoder."""

import random
from functools import partial

import pytest
from planted import labelled, long_document, sentence

import topicflow
from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmentation.methods import METHODS, TRAINED

pytestmark = pytest.mark.download

TEXT, CHANGES = long_document(["cooking", "football", "astronomy"])

# tadam cuts at least every six units, and the other two cut by a rule that is relative to the document.
ALWAYS_CUT = {"tadam", "texttiling", "c99"}


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def segment(method, tmp_path_factory):
    """`topicflow.segment` with this method, which is first trained if it comes untrained."""
    config = {"segment.method": method}
    if method in TRAINED and not TRAINED[method].shipped:
        weights = tmp_path_factory.mktemp("weights") / "a.safetensors"
        topicflow.train(labelled(30), weights, method=method, settings={"train.steps": 70})
        config["segment.weights"] = weights
    # Titles are slow and do not depend on the method, so only the default one makes them.
    return partial(topicflow.segment, config=config, titles=method == "attention")


def field(segments, name):
    return [segment[name] for segment in segments]


def assert_covers_exactly(text, segments):
    ends = field(segments, "end")
    assert field(segments, "start") == [0, *ends[:-1]]
    assert ends[-1] == len(text)
    for segment in segments:
        assert segment["text"] == text[segment["start"] : segment["end"]]


def test_planted_boundaries_are_found(method, segment):
    later_segments = segment(TEXT)[1:]
    starts = field(later_segments, "start")
    if method == "tadam":
        # It finds a change only at the end of one of its short runs.
        text, changes = long_document(["cooking", "football", "astronomy"], 6)
        assert changes[0] in field(segment(text), "start")
    elif method in ALWAYS_CUT:
        assert set(starts) >= set(CHANGES)
    else:
        assert starts == CHANGES
    for confidence in field(later_segments, "confidence"):
        assert 0.5 < confidence <= 1


@pytest.mark.parametrize(
    "text",
    [long_document(["music"], 40)[0], "One sentence.", "Yes. " * 50, " \n", "👍"],
    ids=["long", "one sentence", "repeated", "blank", "emoji"],
)
def test_one_topic_stays_whole(method, segment, text):
    segments = segment(text)
    assert_covers_exactly(text, segments)
    may_be_cut = method in ALWAYS_CUT and len(text) > 100
    if not may_be_cut:
        assert len(segments) == 1


@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_a_given_count_is_exact(segment, count):
    segments = segment(TEXT, segments=count)
    assert len(segments) == count
    assert_covers_exactly(TEXT, segments)


@pytest.mark.parametrize(
    "text",
    [TEXT, TEXT.replace(".", "").replace(",", ""), "银行提高利率" * 80, "a,b." * 200],
    ids=["sentences", "no punctuation", "chinese", "no spaces"],
)
def test_the_token_ceiling_holds(segment, text):
    segments = segment(text, max_tokens=30, settings={"text.languages": "en"})
    assert SentenceEncoder().count_tokens(field(segments, "text")).max() <= 30
    assert_covers_exactly(text, segments)


def test_given_units_are_indexed_and_carry_speakers_and_times(segment):
    rng = random.Random(0)
    units = [sentence(subject, rng) for subject in ["banking"] * 10 + ["medicine"] * 10]
    record = {"units": units, "speakers": ["A", "B"] * 10, "start_seconds": list(range(0, 100, 5))}
    (result,) = segment([record], segments=2)
    assert result["boundaries"] == [10]
    first = result["segments"][0]
    assert first["speakers"] == ["A", "B"]
    assert first["start_seconds"] == 0
    assert first["end_seconds"] == 50
    assert_covers_exactly("\n".join(units), result["segments"])


def test_granularity_and_minimum_size(segment):
    def count(**settings):
        return len(segment(TEXT, settings={"segment": settings}))

    assert count(granularity=0.05) <= count() < count(granularity=20)
    assert count(min_sentences=20) <= 2


def test_a_count_that_cannot_be_met_is_reported(segment, caplog):
    assert len(segment({"units": ["One.", "Two."]}, segments=5)) == 2
    assert "exactly 5" in caplog.text
