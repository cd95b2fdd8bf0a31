import pytest

from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import build_vocabulary, word_presence


@pytest.fixture(scope="module")
def vocabulary():
    texts = [f"the NASA credit card and {weather}" for weather in ("rain", "snow", "hail", "fog")]
    texts += ["rain or snow"] * 6
    return build_vocabulary([text.split() for text in texts], stop_words(["en"]))


def test_it_has_phrases_and_spellings_and_no_stop_words(vocabulary):
    assert {"credit card", "credit", "rain"} <= set(vocabulary.terms)
    assert "the" not in vocabulary.terms
    assert "NASA" in vocabulary.labels


def test_a_phrase_is_counted_in_any_case_but_not_across_a_break(vocabulary):
    counts = vocabulary.count([["Credit", "card", "", "credit", "", "card", "unknown"]])
    assert counts[0, vocabulary.index["credit card"]] == 1
    assert counts[0, vocabulary.index["credit"]] == 2


def test_extending_it_keeps_every_column(vocabulary):
    extended = vocabulary.extended(build_vocabulary([["rain", "Aurora"]], set()))
    assert extended.terms == [*vocabulary.terms, "aurora"]
    assert extended.labels[-1] == "Aurora"


def test_word_presence_ignores_case_and_repeats():
    presence = word_presence([["Rain", "rain"], ["snow"], []], ["snow", "rain"])
    assert presence.toarray().tolist() == [[False, True], [True, False], [False, False]]
