"""Which phrase names a group."""

import numpy as np
import pytest
from planted import ToyEncoder, corpus
from sklearn.metrics import average_precision_score

from topicflow.describe.name_candidates import PhraseIndex
from topicflow.describe.name_ranking import Meaning, NameSearch, choose_names, rank_names
from topicflow.describe.phrases import PhraseFinder
from topicflow.describe.theme_names import Part, rank_theme_names
from topicflow.support.arrays import unit_rows

REQUESTS = [
    ["My card was declined at the shop.", "Why was my card declined?", "The card was declined again."],
    ["How do I activate my card?", "Please activate my card.", "I want to activate the card today."],
]


def embed(texts):
    return unit_rows(ToyEncoder().encode(texts))


def ranked(texts, labels, meaning=None, may_quote=True):
    index = PhraseIndex(texts, [[]] * len(texts), PhraseFinder(["en"]))
    groups = index.groups(np.array(labels), max(labels) + 1, 100)
    return rank_names(groups, meaning, 12, may_quote=may_quote)


def test_with_no_encoder_siblings_are_named_by_what_tells_them_apart():
    rankings = ranked([*REQUESTS[0], *REQUESTS[1]], [0, 0, 0, 1, 1, 1])
    assert choose_names(rankings, [], "en") == ["Card declined", "Activate card"]


def test_a_name_is_not_given_twice_in_any_word_order():
    rankings = ranked([*REQUESTS[0], *REQUESTS[1]], [0, 0, 0, 1, 1, 1])
    assert choose_names(rankings, ["Declined cards"], "en")[0] not in ("Card declined", None)


def test_a_broad_group_gets_a_general_subject_that_its_texts_lack():
    texts, subjects = corpus(subjects=["cooking", "astronomy"])
    vectors = embed(texts)
    meaning = Meaning(unit_rows(vectors - vectors.mean(axis=0)), embed)
    for ranking, subject in zip(ranked(texts, [0, 1] * 30, meaning), subjects, strict=False):
        best_subject = next(name.candidate for name in ranking if name.candidate.kind == "subject")
        assert best_subject.text in (subject, "recipes")


@pytest.mark.parametrize(("n_on_cricket", "expected"), [(1, "tennis"), (5, "sports")])
def test_a_subject_gives_way_to_its_field_if_more_texts_have_another(n_on_cricket, expected):
    sport = ["It is tennis."] * 2 + ["It is cricket."] * n_on_cricket + ["It is."] * (8 - n_on_cricket)
    texts = sport + ["It is soup."] * 10
    labels = [0] * 10 + [1] * 10
    # The encoder puts "tennis" far nearer to the first group than "cricket", whatever its texts say.
    cosines = {"tennis": 0.8, "sports": 0.95, "cricket": 0.3}

    def embed_names(names):
        nearness = np.array([cosines.get(name, -0.5) for name in names])
        return np.column_stack([nearness, np.sqrt(1 - nearness**2)])

    vectors = np.repeat([[1.0, 0.0], [-1.0, 0.0]], 10, axis=0)
    ranking = ranked(texts, labels, Meaning(vectors, embed_names), may_quote=False)[0]
    assert ranking[0].candidate.text == expected


def test_a_phrase_of_one_text_is_no_candidate_unless_texts_may_be_quoted():
    texts = ["The purple sofa broke.", "A leg fell from the sofa."]
    assert "purple sofa" in {name.candidate.text for name in ranked(texts, [0, 0])[0]}
    assert all(" " not in name.candidate.text for name in ranked(texts, [0, 0], may_quote=False)[0])


def test_a_group_with_no_texts_or_no_phrases_has_no_name():
    rankings = ranked(["Why?", "ok"], [0, 2], Meaning(embed(["Why?", "ok"]), embed), may_quote=False)
    assert choose_names(rankings, [], "en")[1] is None


def test_short_texts_with_stray_marks_can_be_names():
    texts = ["'tis not so", "well-", "is it 'ok'"]
    rankings = ranked(texts, [0, 0, 0], Meaning(embed(texts), embed))
    assert "text" in {name.candidate.kind for name in rankings[0]}


def theme_name(groups):
    """Name one theme that has these groups of texts as its topics, beside a theme about something else."""
    texts = [*(text for group in groups for text in group), *["The parcel is late."] * 3]
    topics = np.repeat(range(len(groups) + 1), 3)
    index = PhraseIndex(texts, [[]] * len(texts), PhraseFinder(["en"]))
    rankings = rank_names(index.groups(topics, len(groups) + 1, 100), None, 12, may_quote=False)
    names = choose_names(rankings, [], "en")
    parts = [Part(names[topic], np.flatnonzero(topics == topic), rankings[topic]) for topic in range(len(groups))]
    themes = rank_names(index.groups((topics == len(groups)).astype(int), 2, 100), None, 12, may_quote=False)
    return rank_theme_names(themes[0], parts, index, None)[0].candidate.text


def test_a_theme_is_named_by_what_its_topics_share_or_else_by_both():
    assert theme_name(REQUESTS) == "card"
    assert theme_name([["I want a refund."] * 3, ["Here is the invoice."] * 3]) == "refund and invoice"


def test_it_is_the_average_precision_of_a_search_by_the_names_together():
    rng = np.random.default_rng(0)
    texts = rng.normal(size=(200, 8))
    one, other = rng.normal(size=(2, 8))
    is_member = texts @ one + rng.normal(size=200) > 2
    search = NameSearch(texts, {"one": one, "other": other})
    precisions = search.average_precision([["one"], ["one", "other"]], np.flatnonzero(is_member))
    expected = [average_precision_score(is_member, texts @ query) for query in (one, one + other)]
    assert precisions == pytest.approx(expected)
