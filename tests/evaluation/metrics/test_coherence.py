"""Coherence from co-occurrence: beside gensim, beside a plain count of windows, and at the edges."""

import random
from itertools import product

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from hypothesis import given
from hypothesis import strategies as st

from topicflow.evaluation.metrics.coherence import Reference, find_occurrences, window_probabilities

DOCUMENT = st.lists(st.sampled_from("abcx"), max_size=12)


@pytest.mark.parametrize(
    ("name", "gensim_name"), [("npmi", "c_npmi"), ("c_v", "c_v"), ("uci", "c_uci"), ("umass", "u_mass")]
)
def test_coherence_is_gensims_where_no_word_repeats_within_a_document(name, gensim_name):
    rng = random.Random(0)
    words = [f"w{number}" for number in range(200)]
    texts = [rng.sample(words, rng.randint(3, 150)) for _ in range(60)]
    topics = [words[:10], words[5:15]]

    model = CoherenceModel(topics=topics, texts=texts, dictionary=Dictionary(texts), coherence=gensim_name, processes=1)
    np.testing.assert_allclose(Reference(topics, texts).coherence(name), model.get_coherence_per_topic(), atol=1e-6)


def test_missing_words_single_words_and_phrases_have_defined_values():
    # The phrase "b c" would cross from one text into the next, so it is missing.
    topics = [["a", "b"], ["a", "absent"], ["a"], ["b c", "a b"]]
    reference = Reference(topics, texts=[["a", "b"], ["c"]])
    assert reference.coherence("npmi") == pytest.approx([1, -1, 0, -1])
    assert reference.missing() == [0, 1, 0, 1]
    for name in ("c_v", "uci", "umass"):
        assert np.isfinite(reference.coherence(name)).all()


def test_a_pair_that_is_in_every_window_has_an_npmi_of_zero():
    assert Reference([["a", "b"]], texts=[["a", "b"]]).coherence("npmi") == [0]


@given(documents=st.lists(DOCUMENT, min_size=1, max_size=4), size=st.integers(1, 5))
def test_window_counts_match_a_plain_count(documents, size):
    windows = []
    for words in documents:
        n_windows = max(1, len(words) - size + 1)
        windows += [words[start : start + size] for start in range(n_windows)]
    word_ids = {"a": 0, "b": 1, "c": 2}
    expected = np.zeros((3, 3))
    for one, other in product(word_ids, repeat=2):
        expected[word_ids[one], word_ids[other]] = np.mean([one in window and other in window for window in windows])

    [joint] = window_probabilities(find_occurrences(documents, word_ids), size, [np.arange(3)])
    np.testing.assert_allclose(joint, expected)
