"""Search by words, whose rules must find the same in Python, in the server's index and in the page's script."""

from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.report.server.words import WordIndex
from topicflow.text.search import RULES, meets, parse_terms, searchable

TEXTS = [
    "My refund is late.",
    "Refunds for the late parcel, or NOT at all",
    "Un café très tôt, Straße 5, ﬁnal, à l'hôtel",
    "注文した荷物が届きません。iPhone手机",
    "मुझे पैसे वापस चाहिए",
    "The unrefunded e-mail about Wi-Fi",
    "",
    "I feel that my top-up was refunded in £50 notes",
    "How do I top up? Is there a fee, of $5 or 3%?",
    "No topup in other currencies; the fees don’t show",
    "One currency, two boxes, a child’s wife, and the news 👍",
    "A box of new knives that the children booked by email",
    "وصل الكتاب. 배송이 늦어요. Проблема с картой. ｶﾞｲﾄﾞ",
    "Look at me at the U.S. taxi rank",
]

FOUND = {
    "refund?": [0, 1, 7],
    "(Refunds)": [0, 1, 7],
    "LATE,refund": [0, 1],
    '"late parcel"': [1],
    "«parcel late»": [],
    '"refund"': [0],
    "refund -parcels": [0, 7],
    "cafe TRES strasse final hotel": [2],
    "top up": [7, 8, 9],
    "top-up": [7, 8, 9],
    "top-ups": [7, 8, 9],
    "topup": [7, 9],
    "wifi": [5],
    "e-mail": [5, 11],
    "email": [5, 11],
    "don't": [9],
    "dont": [9],
    "fee": [8, 9],
    "fees": [8, 9],
    "currency": [9, 10],
    "currencies": [9, 10],
    "box": [10, 11],
    "boxes": [10, 11],
    "children": [10, 11],
    "wives": [10],
    "knife": [11],
    "news": [10],
    "book": [11],
    "meat": [],
    "tax": [],
    "U.S.": [13],
    "£": [7],
    "£50": [7],
    "$": [8],
    "3%": [8],
    "👍": [10],
    "荷物": [3],
    "物荷": [],
    "iphone 手机": [3],
    "ガイド": [12],
    "वापस": [4],
    "كتاب": [12],
    "배송": [12],
    "карт": [12],
    "OR NOT": [1],
    '"* (': [],
}


def test_a_search_finds_the_texts_that_have_its_words():
    index = WordIndex(TEXTS)
    assert {search: index.matches(parse_terms(search)).nonzero()[0].tolist() for search in FOUND} == FOUND
    assert {s: [row for row, text in enumerate(TEXTS) if meets(text, parse_terms(s))] for s in FOUND} == FOUND


@given(st.text(), st.text())
def test_nothing_that_is_typed_is_taken_for_the_index_s_own_syntax(search, text):
    terms = parse_terms(search)
    assert WordIndex([search, text]).matches(terms).tolist() == [meets(search, terms), meets(text, terms)]


@pytest.mark.slow
def test_the_page_s_script_reads_texts_and_searches_as_python_does(browser):
    script = (files("topicflow.report") / "templates/scripts/search.js").read_text("utf-8")
    run = f"""([searchRules, texts, searches]) => {{
        const content = {{ searchRules }};
        {script}
        const places = (search) => texts.flatMap((text) => matchesIn(text, searchTerms(search)).map((at) => text.slice(...at)));
        return [texts.map(searchable), searches.map(searchTerms), ["cafe", "top up", "wifi", "荷物"].map(places)];
    }}"""  # noqa: E501
    page = browser.new_page()
    lines, terms, marked = page.evaluate(run, [RULES, TEXTS, [*FOUND, *TEXTS]])
    page.close()
    assert lines == list(map(searchable, TEXTS))
    assert terms == [
        [{"forms": list(term.forms), "isExcluded": term.is_excluded} for term in parse_terms(search)]
        for search in [*FOUND, *TEXTS]
    ]
    assert marked == [["café"], ["top-up", "top up", "topup"], ["Wi-Fi"], ["荷物"]]
