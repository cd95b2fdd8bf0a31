"""Coherence from co-occurrence, beside gensim and at the edges."""

import random

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

from topicflow.evaluation.metrics.coherence import Reference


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
