"""Which phrase names a group."""

import numpy as np
from planted import ToyEncoder, corpus

from topicflow.arrays import unit_rows
from topicflow.describe.name_candidates import PhraseIndex
from topicflow.describe.name_ranking import Meaning, rank_names
from topicflow.describe.phrase_names import choose_names
from topicflow.describe.phrases import PhraseFinder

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


def test_a_phrase_of_one_text_is_no_candidate_unless_texts_may_be_quoted():
    texts = ["The purple sofa broke.", "A leg fell from the sofa."]
    assert "purple sofa" in {name.candidate.text for name in ranked(texts, [0, 0])[0]}
    assert all(" " not in name.candidate.text for name in ranked(texts, [0, 0], may_quote=False)[0])


def test_a_group_with_no_texts_or_no_phrases_has_no_name():
    rankings = ranked(["Why?", "ok"], [0, 2], Meaning(embed(["Why?", "ok"]), embed), may_quote=False)
    assert choose_names(rankings, [], "en")[1] is None
