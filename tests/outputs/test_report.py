"""The report, driven in headless Chromium, and the notebook's plots."""

import shutil
from datetime import date, timedelta

import pytest
from planted import FIRST_FOUR, corpus, long_document, records
from playwright.sync_api import expect, sync_playwright

import topicflow
from topicflow import ConfigError

MARKUP = '<img src=x onerror="window.hacked=1"></script><a href="https://example.invalid">$x$</a>'
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Dates, groups, long documents, a birth and an edit, with markup wherever a user's text goes."""
    texts = [*(f"{text} {MARKUP}" for text in corpus()[0]), MARKUP + long_document(FIRST_FOUR, 20)[0]]
    rows = [
        row | {"date": str(date(2024, 1, 1) + timedelta(i // 12)), f"desk {MARKUP}": ["<b>east</b>", "west"][i % 2]}
        for i, row in enumerate(records(texts, MARKUP))
    ]
    project = topicflow.run(rows, tmp_path_factory.mktemp("report") / "out", topics=4)
    project.edit(rename={0: MARKUP})
    project.refresh(records(corpus(30, ["music"])[0], "new", date="2024-01-12"))
    return project


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("the report's tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser):
    """Opens a file. Any console error, request or run of a document's markup fails the test."""
    page, problems = browser.new_context(offline=True).new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_(path, ready="body[data-drawn]"):
        page.goto(path.as_uri())
        page.wait_for_selector(ready)
        return page

    yield open_
    assert (problems, page.evaluate("window.hacked"), page.locator("img, a[href^=http], svg a").count()) == (
        [],
        None,
        0,
    )
    page.context.close()


def test_search_and_links(full, visit):
    page = visit(full.path / "report.html")
    expect(page.locator("#topic-0 .name")).to_contain_text(MARKUP)
    page.fill("#search", "GUITAR")
    expect(page.locator(".topic:visible")).to_have_id("topic-4")
    page.fill("#search", "no such words")
    expect(page.locator("#found")).to_have_text("0 of 5 topics")
    page.locator("#changes a[href='#topic-4']").first.click()
    expect(page.locator("#topic-4 blockquote").first).to_be_visible()
    page.locator("#topic-4").get_by_text("Show its trend").click()
    expect(page.locator("#trends .scatterlayer .trace")).to_have_count(2)


def test_the_map_by_mouse_and_by_keyboard(full, visit):
    page = visit(full.path / "report.html")
    point = page.locator("#map .point").first
    point.hover(force=True)
    expect(page.locator("#map .hovertext")).to_contain_text("<img src=x")
    point.click(force=True)
    expect(page.locator("#picked blockquote")).to_contain_text(MARKUP)
    page.select_option("#map-topic", "4")
    page.locator("[data-figure=map]").press("ArrowRight")
    expect(page.locator("#picked a")).to_have_attribute("href", "#topic-4")


def test_the_reader_and_a_phone(full, visit):
    page = visit(full.path / "report.html")
    expect(page.locator("#groups .xtick text").first).to_have_text("<b>east</b>")
    page.locator(".ribbon button").last.click()
    assert page.locator(".pages").evaluate("pages => pages.scrollTop") > 0
    page.set_viewport_size({"width": 375, "height": 700})
    page = visit(full.path / "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("count", [1, 300])
def test_one_topic_or_hundreds(visit, count):
    result = topicflow.run(corpus(10 if count == 1 else 100)[0], topics=count)
    assert visit(result.path / "report.html").locator(".topic").count() == count
    assert (result.path / "report.html").stat().st_size < 10**7


def test_heat_maps(full, visit, tmp_path):
    full.explain(f"{MARKUP} guitar and piano", output=tmp_path / "words.html")
    expect(visit(tmp_path / "words.html", ".heat").locator(".text")).to_have_text(f"{MARKUP} guitar and piano")
    topicflow.explain_boundaries(long_document(FIRST_FOUR[:2], 6)[0] + MARKUP, output=tmp_path / "cuts.html")
    expect(visit(tmp_path / "cuts.html", ".hm").locator("h2").first).to_contain_text("sentence 6")


def test_text_can_be_left_out(project):
    project.refresh(records([long_document(FIRST_FOUR)[0]], "long"), settings={"report.text": False})
    page = (project.path / "report.html").read_text("utf-8")
    assert not [text for text in project.table("segments", with_text=True).text if text[:30] in page]
    assert 'class="ribbon"' in page


def test_a_notebook_gets_a_summary_and_each_plot_in_one_call(full):
    assert "5 topics in 151 documents" in full._repr_html_()
    assert MARKUP not in full._repr_html_()
    assert sum(full.plot("topics").data[0].x) == len(full.plot("map").data[0].x) == 151
    assert [trace.meta for trace in full.plot("trends", topics=[4]).data if trace.visible] == [4, 4]
    assert len(full.plot("breakdown", by=f"desk {MARKUP}").data[0].z) == 5
    assert len(full.plot("document", id=f"{MARKUP}120").data[0].x) >= 4
    assert sum(full.plot("hierarchy").data[0].values) == pytest.approx(151)
    with pytest.raises(ConfigError, match="Did you mean map"):
        full.plot("maps")
