"""The pages, driven in headless Chromium."""

import pytest
from browsers import NO_BROWSER, find_chromium
from planted import FIRST_FOUR, corpus, long_document
from playwright.sync_api import expect, sync_playwright

import topicflow

pytestmark = [pytest.mark.download, pytest.mark.slow]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        if not path:
            pytest.skip(NO_BROWSER)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a file. Any console error, request or run of a document's markup fails the test."""
    page = browser.new_context(offline=True).new_page()
    problems = []

    def note_console_error(message):
        if message.type == "error":
            problems.append(message.text)

    def note_request(request):
        if not request.is_navigation_request():
            problems.append(request.url)

    def open_page(path, ready="body[data-drawn]"):
        page.goto(path.as_uri())
        page.wait_for_selector(ready)
        return page

    page.on("console", note_console_error)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", note_request)
    yield open_page
    assert problems == []
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, a[href^=http], svg a").count() == 0
    page.context.close()


def test_search_and_links(full_project, markup, visit):
    page = visit(full_project.path / "report.html")
    expect(page.locator("#topic-0 .name")).to_contain_text(markup)
    page.fill("#search", "GUITAR")
    expect(page.locator(".topic:visible")).to_have_id("topic-4")
    page.fill("#search", "no such words")
    expect(page.locator("#found")).to_have_text("0 of 5 topics")
    page.locator("#changes a[href='#topic-4']").first.click()
    expect(page.locator("#topic-4 blockquote").first).to_be_visible()
    page.locator("#topic-4").get_by_text("Show its trend").click()
    expect(page.locator("#trends .scatterlayer .trace")).to_have_count(2)


def test_the_map_by_mouse_and_by_keyboard(full_project, markup, visit):
    page = visit(full_project.path / "report.html")
    point = page.locator("#map .point").first
    point.hover(force=True)
    expect(page.locator("#map .hovertext")).to_contain_text("<img src=x")
    point.click(force=True)
    expect(page.locator("#picked blockquote")).to_contain_text(markup)
    page.select_option("#map-topic", "4")
    page.locator("[data-figure=map]").press("ArrowRight")
    expect(page.locator("#picked a")).to_have_attribute("href", "#topic-4")


def test_the_reader_and_a_phone(full_project, visit):
    page = visit(full_project.path / "report.html")
    expect(page.locator("#groups .xtick text").first).to_have_text("<b>east</b>")
    page.locator(".ribbon button").last.click()
    assert page.locator(".pages").evaluate("pages => pages.scrollTop") > 0
    page.set_viewport_size({"width": 375, "height": 700})
    page = visit(full_project.path / "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize(("count", "texts_per_subject"), [(1, 10), (300, 100)])
def test_one_topic_or_hundreds(visit, count, texts_per_subject):
    result = topicflow.run(corpus(texts_per_subject)[0], topics=count)
    assert visit(result.path / "report.html").locator(".topic").count() == count
    assert (result.path / "report.html").stat().st_size < 10**7


def test_heat_maps(full_project, markup, visit, tmp_path):
    text = f"{markup} guitar and piano"
    full_project.explain(text, output=tmp_path / "words.html")
    page = visit(tmp_path / "words.html", ready=".heat")
    expect(page.locator(".text")).to_have_text(text)

    document = long_document(FIRST_FOUR[:2], 6)[0] + markup
    topicflow.explain_boundaries(document, output=tmp_path / "cuts.html")
    page = visit(tmp_path / "cuts.html", ready=".hm")
    expect(page.locator("h2").first).to_contain_text("sentence 6")
