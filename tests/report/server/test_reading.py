"""Searching and reading, in the file and through the server, in Chromium and in Firefox."""

import shutil
from importlib.resources import files
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicflow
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
def test_the_page_s_script_reads_texts_and_searches_as_python_does(any_page):
    script = (files("topicflow.report") / "templates/scripts/search.js").read_text("utf-8")
    run = f"""([searchRules, texts, searches]) => {{
        const content = {{ searchRules }};
        {script}
        const places = (search) => texts.flatMap((text) => matchesIn(text, searchTerms(search)).map((at) => text.slice(...at)));
        return [texts.map(searchable), searches.map(searchTerms), ["cafe", "top up", "wifi", "荷物"].map(places)];
    }}"""  # noqa: E501
    any_page.goto("about:blank")
    lines, terms, marked = any_page.evaluate(run, [RULES, TEXTS, [*FOUND, *TEXTS]])
    assert lines == list(map(searchable, TEXTS))
    assert terms == [
        [{"forms": list(term.forms), "isExcluded": term.is_excluded} for term in parse_terms(search)]
        for search in [*FOUND, *TEXTS]
    ]
    assert marked == [["café"], ["top-up", "top up", "topup"], ["Wi-Fi"], ["荷物"]]


def show(page, address, ready):
    page.goto(address)
    page.wait_for_selector(f"body[data-drawn] {ready}")


def texts(page, selector):
    return page.evaluate("(selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent)", selector)


def is_on_screen(page, selector):
    return page.evaluate(
        """(selector) => {
            const sought = document.querySelector(selector);
            const { left, top } = sought.getClientRects()[0];
            return sought.contains(document.elementFromPoint(left + 2, top + 5));
        }""",
        selector,
    )


def report_of(project):
    return (project.path / "report.html").as_uri()


@pytest.mark.slow
@pytest.mark.download
@pytest.mark.parametrize("name", ["original", "of_passages"])
def test_the_file_and_the_server_list_the_same_hits(browser, connect, request, name):
    project = request.getfixturevalue(name)
    client = connect(project)
    page = browser.new_page()
    show(page, report_of(project), "#topics.current")
    n_hits = 0
    for search in ["Galaxies?", "oven referee", "goal -penalty", '"the oven"', "top up fees", "r3", "?!", ""]:
        for topic in [{}, {"topic": 0}, {"topic": 1}]:
            query = {"search": search, "offset": 0, "limit": 200, **topic}
            answers = page.evaluate("(query) => source.documents(query)", query)
            answers = [answers, client.get("/api/documents", params=query).json()]
            in_file, served = (
                {item["id"]: item.get("passage", {}).get("start") for item in answer["items"] if item["score"]}
                for answer in answers
            )
            assert in_file == served, query
            if search:
                assert answers[0]["topicCounts"] == answers[1]["topicCounts"], query
                n_hits += len(served)
    page.close()
    assert n_hits > 20


@pytest.mark.slow
@pytest.mark.download
def test_a_hit_opens_at_its_match_and_back_returns_to_it(any_page, of_passages):
    page = any_page
    segments = of_passages.table("segments", with_text=True)
    (topic,) = set(segments.topic[segments.text.str.contains("tobacco")])
    show(page, report_of(of_passages) + "#documents", "#documents.current")
    page.fill("#documents input[type=search]", "Tobacco?")
    page.wait_for_selector(f"body[data-drawn] .documents > li:only-child .facts a[href='#topic-{topic}']")
    assert texts(page, "#documents .excerpt")[0].startswith("…The referee paid a top-up fee for tobacco.")
    page.click("#documents .excerpt")
    page.wait_for_selector("body[data-drawn] #document.current mark.sought:focus")
    assert is_on_screen(page, ".sought")
    page.click(".match-bar button:last-child")
    assert texts(page, ".match-bar [role=status]") == ["Match 2 of 2"]
    assert is_on_screen(page, ".sought")

    show(page, report_of(of_passages) + "#documents?search=the", "#documents.current li:nth-child(12)")
    page.click("#documents li:last-child .excerpt")
    page.wait_for_selector("body[data-drawn] #document.current")
    page.reload()
    page.click("body[data-drawn] #document .back a")
    page.wait_for_selector("body[data-drawn] #documents.current li:last-child .excerpt:focus")
    assert is_on_screen(page, ":focus")
    assert page.evaluate("() => scrollY") > 200


@pytest.mark.slow
@pytest.mark.download
def test_a_search_by_meaning_opens_at_the_nearest_sentence(any_page, of_passages, connect):
    search = urlencode({"search": "smoking cigarettes", "mode": "meaning"})
    show(any_page, f"{connect(of_passages).server.url}#documents?{search}", "#documents.current")
    sentence = texts(any_page, "#documents .excerpt mark")[0]
    assert "tobacco" in sentence
    assert sentence.count(".") == 1
    any_page.click("#documents .excerpt")
    any_page.wait_for_selector("body[data-drawn] #document.current")
    assert texts(any_page, ".sought") == [sentence]
    assert is_on_screen(any_page, ".sought")
    any_page.goto("about:blank")


@pytest.mark.slow
@pytest.mark.download
def test_topics_by_match_by_colour_and_after_a_merge(browser, of_passages, tmp_path):
    page = browser.new_page()
    project = topicflow.load(shutil.copytree(of_passages.path, tmp_path / "project"))
    project.edit(merge=[[2, 3]])
    show(page, report_of(project) + "#topic-3", "#topic-2.current")
    assert texts(page, "main > .error")[0].startswith("Topic 3 was merged into")
    show(page, report_of(project) + "#documents?topic=3", "#documents.current")
    assert page.url.endswith("#documents?topic=2")

    show(page, report_of(of_passages) + "#topics?search=the", "#topics.current")
    counts = [int(text.split()[2]) for text in texts(page, ".topic .matches")]
    assert counts == sorted(counts, reverse=True) == [8, 8, 4, 4]

    page.evaluate("content.topics.forEach((topic) => (topic.colour = '#0072b2'))")
    show(page, report_of(of_passages) + "#document?id=r0", "#document.current")
    colours = page.locator(".legend .swatch").evaluate_all("all => all.map((e) => getComputedStyle(e).backgroundColor)")
    assert len(set(colours)) == len(colours) == 2

    # As the file holds a document that was cut.
    page.evaluate("async () => { const doc = await source.document('r1'); doc.text = doc.text.slice(0, 100); }")
    show(page, report_of(of_passages) + "#document?id=r1", "#document:has(.absent)")
    assert len(texts(page, ".passage h3")) == 1

    hidden = [{"start": 5, "end": 11, "kind": "html", "stand_in": "'"}, {"start": 20, "end": 30, "kind": "signatures"}]
    mail = {"text": "I can&#x27;t see it.\n\nAnn Lee.", "length": 30, "hidden": hidden}
    assert page.evaluate("(item) => quoteOf(item).text", mail) == "I can't see it."
    page.close()
