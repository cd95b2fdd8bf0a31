from dataclasses import replace

import numpy as np
import pytest
from planted import long_document

from topicflow.segmentation.methods import find_weights
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.ensemble import length_prior_shift
from topicflow.segmentation.methods.attention.expected_error import decode
from topicflow.segmentation.methods.layout import find_paragraphs
from topicflow.segmentation.methods.protocol import Limits

SEGMENTER = AttentionSegmenter()


def sentences(subjects, each):
    return [long_document([subject], 1, seed)[0] for subject in subjects for seed in range(each)]


def test_listed_paragraphs_hold_the_cuts_that_a_limit_forces(toy_units):
    units = replace(toy_units(sentences(["music"], 30)), paragraph_starts=[0, 4, 11, 17, 23])
    assert set(SEGMENTER.cut(units, Limits(segments=3)).boundaries) <= {4, 11, 17, 23}


@pytest.mark.parametrize(
    ("separator", "inside", "expected"),
    [("\n\n", " ", [3, 6, 9]), ("\n", " ", [3, 6, 9]), ("\n\n", "\n", [3, 6, 9]), ("\n", "\n", None), (" ", " ", None)],
)
def test_paragraphs_are_found_by_blank_lines_or_by_unwrapped_lines(toy_units, separator, inside, expected):
    texts = [f"Some{inside}words.{separator if index % 3 == 2 else ' '}" for index in range(12)]
    starts = find_paragraphs(toy_units(texts))
    assert (None if starts is None else np.flatnonzero(starts).tolist()) == expected


def test_a_cue_phrase_raises_the_odds_of_a_boundary(toy_units):
    def odds_after(opening):
        texts = sentences(["music"], 40)
        texts[20] = opening + texts[20].lower()
        return SEGMENTER.gap_odds(toy_units(texts)).log_odds[20, 0]

    assert odds_after("Okay, now let's talk about how ") > odds_after("But it is also because of this that ") + 0.5


def test_other_evidence_can_be_added_before_decoding(toy_units):
    units = toy_units(sentences(["music"], 40))
    odds = SEGMENTER.gap_odds(units)
    assert decode(odds, units.tokens, Limits()) == SEGMENTER.cut(units, Limits())
    factors = odds.factors.copy()
    factors[17] *= 1e4
    assert 17 in decode(replace(odds, factors=factors), units.tokens, Limits()).boundaries


@pytest.mark.parametrize("texts", [["", ""], ["…", "\ud800"], ["One. ", "Two."], ["同じ文です。"] * 70])
def test_odd_documents_get_finite_odds(toy_units, texts):
    units = replace(toy_units(["Some words."] * len(texts)), texts=texts, paragraph_starts=[1])
    assert np.isfinite(SEGMENTER.gap_odds(units).log_odds).all()


def test_the_prior_draws_the_count_towards_the_usual_one_for_the_length():
    texts = ["x" * 120] * 100
    assert length_prior_shift(np.full(100, -8.0), texts) > 0.5
    assert length_prior_shift(np.full(100, np.log(3 / 96)), texts) == pytest.approx(0, abs=0.01)
    assert length_prior_shift(np.full(100, -1.0), texts) < -0.5


def test_the_shipped_weights_are_found_by_their_identity_alone():
    assert find_weights("attention", None, SEGMENTER.identity) == SEGMENTER.weights
    assert find_weights("attention", None, "attention 1 another-hash") is None
