import random

import numpy as np
import pytest
from planted import SUBJECTS, corpus, long_document, records

import topicflow
from topicflow import InputError
from topicflow.arrays import unit_rows
from topicflow.describe.examples import lexrank, typical
from topicflow.describe.names import NameTerms, distinct_names
from topicflow.describe.terms import Terms
from topicflow.text.vocabulary import Vocabulary


def terms_of(*words, language="en"):
    return Terms(Vocabulary([word.lower() for word in words], list(words), np.ones(len(words))), language)


def test_keywords_have_phrases_and_no_repeats_numbers_markup_or_boilerplate():
    rng = random.Random(0)
    texts, labels = corpus()
    extra = {"banking": "Our exchange rate, {} loans.", "cooking": "See <div>https://example.org/{}</div> recipes."}
    footer = " Sent from my Gadget, kindly disregard typos."
    noisy = [
        f"{text} {extra.get(label, '{}').format(rng.randint(1, 3))}{footer}"
        for text, label in zip(texts, labels, strict=True)
    ]
    lists = topicflow.run(noisy, topics=4).topics.keywords.tolist()
    words = [word for keywords in lists for keyword in keywords for word in keyword.split()]
    assert any("exchange rate" in keywords for keywords in lists)
    assert set(words) <= {*" ".join(SUBJECTS.values()).split(), "exchange", "rate", "loans", "recipes"}
    assert len({word.rstrip("s") for word in words}) == len(words)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Israel", "Israeli", True),
        ("e-mail", "email", True),
        ("credit card", "cards", True),
        ("car", "card", False),
        ("plan", "plant", False),
    ],
)
def test_forms_of_one_word(one, other, expected):
    assert terms_of(one, other).overlap(0, 1) is expected


def test_names_are_made_distinct():
    proposals = [NameTerms([0, 1, 2], 2), NameTerms([1, 0, 2], 2), NameTerms([0, 1], 2), NameTerms([2], 1)]
    names = distinct_names(proposals, terms_of("card", "fee", "iPod"))
    assert names == ["Card & fee", "Fee, card & iPod", "Card & fee (2)", "iPod"]


def test_lexrank_puts_the_hub_of_a_star_first():
    star = np.eye(5)
    star[2, :] = star[:, 2] = 1
    scores = lexrank(star)
    assert (scores.argmax(), scores.sum()) == (2, pytest.approx(1))
    assert scores[0] == pytest.approx(scores[4])


def test_examples_leave_out_near_duplicates():
    vectors = unit_rows(np.vstack([np.ones((5, 20)), 1 + np.random.default_rng(0).normal(size=(10, 20))]))
    picked = typical(vectors, 4)
    assert len(picked) == 4
    assert sum(row < 5 for row in picked) <= 1


def test_examples_belong_to_their_topic(fitted):
    topic_of = fitted.documents.set_index("id").topic
    for topic, examples in zip(fitted.topics.topic, fitted.topics.examples, strict=True):
        assert [topic_of[example["id"]] for example in examples] == [topic] * 3


def test_search_finds_topics_documents_and_segments(cli):
    speech, (change,) = long_document(["cooking", "music"], 20)
    result = topicflow.run([*records(corpus()[0]), {"id": "speech", "text": speech}], topics=4)
    hits = result.search("stars in the night sky", top=2)
    assert "telescope" in result.topics.keywords[hits.topic[0]] or "galaxy" in result.topics.keywords[hits.topic[0]]
    assert hits[hits.kind == "document"].topic.tolist() == [hits.topic[0]] * 2
    found = [hit for hit in cli("search", result.path, "a violin concert", "--json").rows if hit["kind"] == "segment"]
    assert (found[0]["id"], found[0]["start"]) == ("speech", change)
    assert "Similarity" in cli("search", result.path, "violin").out


def test_search_without_an_encoder_goes_by_wording():
    result = topicflow.run(corpus()[0], model="nmf", topics=4, segment=False)
    hits = result.search("telescope", top=1)
    assert "telescope" in hits.text[1]
    with pytest.raises(InputError, match="vocabulary"):
        result.search("zebra")
