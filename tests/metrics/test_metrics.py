import random

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from hypothesis import given
from hypothesis import strategies as st

from topicflow import ConfigError
from topicflow.config import Config
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.metrics.coherence import Reference
from topicflow.metrics.cooccurrence import find_occurrences, window_probabilities
from topicflow.metrics.cpmi import cpmi
from topicflow.metrics.diversity import diversity, inverted_rbo, rank_biased_overlap
from topicflow.metrics.masked_model import MaskedModel
from topicflow.metrics.membership import agreement, coverage, information_gain

WORDS = [f"w{i}" for i in range(200)]


@pytest.mark.parametrize(
    ("ours", "theirs"), [("npmi", "c_npmi"), ("c_v", "c_v"), ("uci", "c_uci"), ("umass", "u_mass")]
)
def test_coherence_is_gensims_where_no_word_repeats_within_a_document(ours, theirs):
    rng = random.Random(0)
    texts = [rng.sample(WORDS, rng.randint(3, 150)) for _ in range(60)]
    topics = [WORDS[:10], WORDS[5:15]]
    reference = CoherenceModel(topics=topics, texts=texts, dictionary=Dictionary(texts), coherence=theirs, processes=1)
    np.testing.assert_allclose(Reference(topics, texts).coherence(ours), reference.get_coherence_per_topic(), atol=1e-6)


@given(st.lists(st.lists(st.sampled_from("abcx"), max_size=12), min_size=1, max_size=4), st.integers(1, 5))
def test_window_counts_match_a_plain_count(documents, size):
    windows = [words[i : i + size] for words in documents for i in range(max(1, len(words) - size + 1))]
    expected = [[np.mean([a in window and b in window for window in windows]) for b in "abc"] for a in "abc"]
    found = find_occurrences(documents, {"a": 0, "b": 1, "c": 2})
    np.testing.assert_allclose(window_probabilities(found, size, [np.arange(3)])[0], expected)


def test_edge_cases_have_defined_values():
    reference = Reference([["a", "b"], ["a", "absent"], ["a"], ["b c", "a b"]], [["a", "b"], ["c"]])
    assert reference.coherence("npmi") == pytest.approx([1, -1, 0, -1])
    assert np.isfinite([reference.coherence(name) for name in ("c_v", "uci", "umass")]).all()
    assert reference.missing() == [0, 1, 0, 1]
    assert Reference([["a", "b"]], [["a", "b"]]).coherence("npmi") == [0]


def test_diversity():
    assert (diversity([["a", "b"], ["a", "b"]]), diversity([["a"], ["b"]])) == ([0.5] * 2, [1] * 2)
    assert rank_biased_overlap("abc", "bad") == pytest.approx(0.63)
    assert inverted_rbo(["ab", "ab", "cd"]) == pytest.approx([0.5, 0.5, 1])


def test_measures_of_where_the_texts_went():
    texts, labels = [["the", "oven"], ["the", "goal"], ["the", "ball"]], np.array([0, 1, 1])
    assert information_gain([["the"], ["goal"]], texts, labels) == pytest.approx([0, np.log(3)])
    assert coverage([["oven"], ["goal"]], texts, labels) == [1, 0.5]
    assert agreement(list("aabb"), [5, 5, 2, 2])["purity"] == 1
    assert agreement(list("aabb"), [0] * 4)["purity"] == pytest.approx(2 / 3)


def test_cpmi_is_zero_without_context_or_without_meetings():
    def ignores_context(questions):
        return np.array([-len(question.words[question.target]) for question in questions])

    def loses_two_when_hidden(questions):
        return np.array([-2.0 * (question.hidden is not None) for question in questions])

    topics, texts = [["red", "wine"], ["red", "bus"]], [["Red", "wine", "here"], ["a", "bus"]]
    assert cpmi(topics, texts, ignores_context) == [0, 0]
    assert cpmi(topics, texts, loses_two_when_hidden) == [2, 0]


def test_cpmi_asks_a_bounded_number_of_questions():
    asked = []
    texts = [["red", "wine", word] for word in WORDS]
    cpmi([["red", "wine"]], texts, lambda questions: asked.extend(questions) or np.zeros(len(questions)), samples=5)
    assert len(asked) == 5 * 4


def test_a_real_masked_model_prefers_words_that_belong_together():
    text = ["yesterday", "the", "prime", "minister", "bought", "a", "green", "umbrella"]
    related, unrelated = cpmi(
        [["prime", "minister"], ["yesterday", "green"]], [text], MaskedModel(Config().score.cpmi_model)
    )
    assert related > unrelated + 1


def test_a_model_with_no_masked_word_head_is_refused():
    with pytest.raises(ConfigError, match="no trained head"):
        cpmi([["a", "b"]], [["a", "b"]], MaskedModel(ENGLISH_ENCODER))
