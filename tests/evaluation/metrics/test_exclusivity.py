"""FREX, exclusivity and held-out likelihood, against values worked by hand from stm's definitions."""

import numpy as np
import pytest
from planted import SUBJECTS, corpus
from scipy import sparse

import topicflow
from topicflow.evaluation.metrics.exclusivity import exclusivity, frex
from topicflow.evaluation.metrics.likelihood import mean_log_probability

# The first topic's shares of the four terms are 1/2, 3/4, 2/5 and 1/3.
BETA = np.array([[0.4, 0.3, 0.2, 0.1], [0.4, 0.1, 0.3, 0.2]])


def test_frex_is_the_harmonic_mean_of_two_quantiles():
    # First topic: weights rank 4, 3, 2, 1 and shares 3, 4, 2, 1. Second: weights 4, 1, 3, 2 and shares 2, 1, 3, 4.
    expected = [[6 / 7, 6 / 7, 1 / 2, 1 / 4], [2 / 3, 1 / 4, 3 / 4, 2 / 3]]
    assert frex(BETA, np.full(4, 1e6)) == pytest.approx(np.array(expected))


def test_frex_shrinks_the_shares_of_rare_terms():
    # Term 2, seen once, gets a share of 1/2 and ties with term 1. Term 4, seen 11 times, has the intensity
    # (4/9 / 10) / (1/18) = 0.8, so its 1/3 becomes 7/15 and passes term 3's 2/5. The shares rank 3.5, 3.5, 1, 2.
    assert frex(BETA, np.array([1e6, 1, 1e6, 11]))[0] == pytest.approx([14 / 15, 21 / 26, 1 / 3, 1 / 3])


def test_exclusivity_sums_the_ten_heaviest_terms_with_a_weight_of_seven_tenths():
    # Each is 1 / (0.7 / the share's quantile + 0.3 / the weight's).
    assert exclusivity(BETA) == pytest.approx([30 / 37 + 10 / 11 + 1 / 2 + 1 / 4, 10 / 17 + 1 / 4 + 3 / 4 + 10 / 13])
    # Both quantiles of the ten heaviest of twelve terms are 3/12 to 12/12.
    rising = np.arange(1, 13) / 78
    assert exclusivity(np.array([rising, rising[::-1]])) == pytest.approx([75 / 12] * 2)
    assert exclusivity(np.array([rising, 0 * rising]))[1] is None


def test_a_texts_likelihood_is_its_mean_log_probability_of_a_word():
    counts = sparse.csr_matrix([[0, 2, 1, 0], [0, 0, 0, 0]])
    values = mean_log_probability(np.array([[0.75, 0.25], [0.5, 0.5]]), BETA, counts)
    assert values == pytest.approx([(2 * np.log(0.25) + np.log(0.225)) / 3, np.nan], nan_ok=True)


def test_planted_subjects_have_their_likelihood_and_their_frex_words():
    texts = corpus(50)[0]
    fits = {count: topicflow.run(texts, model="lda", topics=count, segment=False) for count in (2, 4)}
    scores = {
        count: fit.score(["held-out", "exclusivity"]).query("topic.isna()").value.tolist()
        for count, fit in fits.items()
    }
    # A word is one of a subject's twelve, or with two topics, one of about twice as many.
    assert scores[4][0] == pytest.approx(-np.log(12), abs=0.3)
    assert scores[2][0] < scores[4][0] - 0.4
    assert scores[4][1] > 8
    for terms in fits[4].table("frex", top=5).groupby("topic").term.agg(" ".join):
        assert any(set(terms.split()) <= set(words.split()) for words in SUBJECTS.values())
    with pytest.raises(topicflow.ConfigError, match="no likelihood"):
        topicflow.run(texts, model="nmf", topics=4, segment=False).score("held-out")
