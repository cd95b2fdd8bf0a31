import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.report.server.words import WordIndex, first_match, parse_terms

TEXTS = [
    "My refund is late.",
    "Refunds for the late parcel, or NOT at all",
    "Un café très tôt, Straße 5",
    "注文した荷物が届きません",
    "मुझे पैसे वापस चाहिए",
    "The unrefunded e-mail",
    "",
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("refunds", [0, 1]),
        ("LATE refund", [0, 1]),
        ('"late parcel"', [1]),
        ('"refund"', [0]),
        ("refund -parcel", [0]),
        ("cafe TRES strasse", [2]),
        ("荷物", [3]),
        ("物荷", []),
        ("वापस", [4]),
        ("e-mail", [5]),
        ("OR NOT", [1]),
        ('"* (', []),
    ],
)
def test_a_search_finds_the_texts_that_have_its_words(query, expected):
    terms = parse_terms(query)
    assert WordIndex(TEXTS).matches(terms).nonzero()[0].tolist() == expected
    assert all(first_match(TEXTS[row], terms) is not None for row in expected)


def test_a_match_is_placed_in_the_text_as_it_is_stored():
    text = "Él dijo: straße ﬁnal, después café"
    assert first_match(text, parse_terms("cafe")) == text.index("café")


@given(st.text())
def test_nothing_that_is_typed_is_taken_for_the_index_s_own_syntax(query):
    terms = [term for term in parse_terms(query) if not term.is_excluded]
    words = " ".join(word for term in terms for word in term.words)
    assert WordIndex([words, ""]).matches(terms).tolist() == [bool(terms), False]
