"""The pages, driven in headless Chromium."""

from xml.etree import ElementTree

import pytest
from planted import FIRST_FOUR, corpus, long_document
from playwright.sync_api import expect

import topicflow
from topicflow.report.reporter import Extension

pytestmark = [pytest.mark.download, pytest.mark.slow]

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):
    """Opens a file. Any console error, request or run of a document's markup fails the test."""
    page = browser.new_context(offline=True).new_page()
    problems = []

    def note_console_error(message):
        if message.type == "error":
            problems.append(message.text)

    def note_request(request):
        if not request.is_navigation_request() and not request.url.startswith("blob:"):
            problems.append(request.url)

    def open_page(path, view="", ready="body[data-drawn]"):
        page.goto(path.as_uri() + view)
        page.wait_for_selector(ready)
        return page

    page.set_default_timeout(60_000)
    page.on("console", note_console_error)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", note_request)
    yield open_page
    assert problems == []
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, a[href^=http], svg a").count() == 0
    page.context.close()


@pytest.fixture
def report(full_project):
    return full_project.path / "report.html"


def listed_ids(page):
    page.wait_for_selector("body[data-drawn]")
    return page.locator(".current .documents > li").evaluate_all("items => items.map(item => item.dataset.id)")


def test_every_document_of_a_topic_can_be_read(full_project, report, markup, visit):
    page = visit(report, "#topic-4")
    ids = listed_ids(page)
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator(".current .pager")).to_contain_text("Page 2 of 2")
    documents = full_project.table("documents", with_text=True).set_index("id")
    assert sorted(ids + listed_ids(page)) == sorted(documents.index[documents.topic == 4])

    last_id = listed_ids(page)[-1]
    page.locator(".current .excerpt").last.click()
    expect(page.locator("#document .text")).to_have_text(documents.text[last_id])
    page.get_by_role("link", name="Back").click()
    expect(page.locator(".current .pager")).to_contain_text("Page 2 of 2")
    expect(page.locator("#topic-0 .name")).to_have_text(markup)


def test_search_covers_the_documents(full_project, report, visit):
    page = visit(report)
    texts = full_project.table("documents", with_text=True).text.str.lower()
    page.fill("#search", "GUÍTARS")
    expect(page.locator(".topic:visible")).to_have_count(1)
    expect(page.locator(".topic:visible")).to_have_attribute("data-topic", "4")
    expect(page.locator("#found a")).to_have_text(f"{texts.str.contains('guitar').sum()} documents")
    page.locator("#found a").click()
    expect(page.locator("#documents mark").first).to_have_text("guitar")

    phrase = " ".join(texts.iloc[-1].split()[:3])
    box = page.locator("#documents").get_by_label("Search")
    box.fill(f'"{phrase}"')
    expect(page.locator("#documents .count")).to_contain_text(f"{texts.str.contains(phrase).sum()} document")
    for no_match in "uitar", "(.*":
        box.fill("")
        expect(page.locator("#documents .count")).to_have_text("151 documents")
        expect(box).to_be_focused()
        box.fill(no_match)
        expect(page.locator("#documents .count")).to_have_text("No document matches.")


def test_filters_follow_the_address_through_back_and_reload(full_project, report, markup, visit):
    page = visit(report, "#documents?from=2024-01-02&to=2024-01-03&sort=newest")
    count = page.locator("#documents .count")
    expect(count).to_have_text("24 documents")
    expect(page.locator("#documents .facts").first).to_contain_text("2024-01-03")
    value = page.locator("#documents").get_by_label("Value")
    value.select_option("<b>east</b>")
    expect(count).to_have_text("12 documents")
    page.reload()
    expect(count).to_have_text("12 documents")
    expect(value).to_have_value("<b>east</b>")
    page.go_back()
    expect(count).to_have_text("24 documents")
    expect(value).to_have_value("")


def test_a_chart_has_a_table_and_saves(report, visit):
    page = visit(report, "#trends")
    expect(page.locator("#trends .annotation")).to_have_count(5)
    page.locator("#trends select").select_option("4")
    expect(page.locator("#trends .annotation")).to_have_count(1)
    page.go_back()
    expect(page.locator("#trends .annotation")).to_have_count(5)
    expect(page.locator("#trends select")).to_have_value("all")
    page.locator("#trends summary").click()
    expect(page.locator("#trends tbody tr")).to_have_count(12)

    saved = {}
    for kind in "PNG", "SVG":
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save as {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert saved["PNG"].startswith(b"\x89PNG")
    assert "Topics: share by day" in "".join(ElementTree.fromstring(saved["SVG"]).itertext())

    # Groups are shown as a shaded table, and saved as a heat map.
    visit(report, "#groups", ready="body[data-drawn] #groups.current")
    expect(page.locator("#groups .grid tbody a")).to_have_count(5)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as SVG").click()
    assert "west" in "".join(ElementTree.fromstring(download.value.path().read_bytes()).itertext())


def test_the_map_by_mouse_and_by_keyboard(report, markup, visit):
    page = visit(report, "#map")
    point = page.locator("#map .point").first
    point.hover(force=True)
    expect(page.locator("#map .hovertext")).to_contain_text("<img src=x")
    point.click(force=True)
    expect(page.locator("#picked b a")).to_have_text(markup)

    page.locator("#map select").select_option("4")
    expect(page.locator("#map .annotation", has_text="<img")).to_have_count(0)
    plot = page.locator("#map .plot")
    plot.press("ArrowRight")
    expect(page.locator("#picked b a")).to_have_attribute("href", "#topic-4")
    width = "plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"
    before = plot.evaluate(width)
    plot.press("+")
    assert plot.evaluate(width) < 0.7 * before
    plot.press("Enter")
    expect(page.locator("#document .facts a")).to_have_attribute("href", "#topic-4")


def test_a_long_document_is_whole_and_has_a_legend(full_project, report, markup, visit):
    page = visit(report, f"#documents?search={markup}120".replace(" ", "%20"))
    page.locator(".current .excerpt").first.click()
    segments = full_project.table("segments", with_text=True)
    segments = segments[segments.id == f"{markup}120"]
    expect(page.locator("#document .text")).to_have_text(segments.text.tolist())
    expect(page.locator(".legend button")).to_have_count(segments.topic.nunique())
    page.locator(".legend button").first.click()
    assert 0 < page.locator(".passage:visible").count() < len(segments)


def test_no_view_is_cut_off_on_a_phone(report, visit):
    page = visit(report)
    page.set_viewport_size({"width": 360, "height": 700})
    views = page.locator("nav a").evaluate_all("links => links.map(link => link.hash)")
    assert len(views) == 10
    for view in [*views, "#topic-0"]:
        visit(report, view, ready=f"body[data-drawn] {view}.current")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    expect(page.locator("#groups .grid thead")).to_contain_text("<b>east</b>")


def test_a_server_can_supply_documents_and_actions(full_project, visit, tmp_path):
    script = """
        actions.topic.push((topic) => button(`Rename ${topic.id}`));
        actions.selection.push((points) => button(`Make a topic of ${points.length}`));
        startReport({
          searchModes: ["words", "meaning"],
          points: async () => content.points,
          documents: async (query) => ({
            total: 1,
            items: [{ id: "a", topic: 1, meta: {}, hidden: [], length: 200, text: JSON.stringify(query) }],
          }),
        });"""
    path = tmp_path / "served.html"
    path.write_text(full_project._reporter().page(Extension(script)), "utf-8")
    page = visit(path, "#topic-1?mode=meaning&search=x")
    expect(page.get_by_role("button", name="Rename 1")).to_be_visible()
    query = '{"topic":1,"search":"x","mode":"meaning","sort":"typical","offset":0,"limit":20}'
    expect(page.locator(".excerpt")).to_have_text(query)

    visit(path, "#map", ready="body[data-drawn] #map.current")
    page.get_by_role("button", name="Select").click()
    box = page.locator("#map .plot").bounding_box()
    corners = [(0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98), (0.02, 0.04)]
    for index, (x, y) in enumerate(corners):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if index == 0:
            page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("button", name="Make a topic of 151")).to_be_visible()


@pytest.mark.parametrize(("count", "texts_per_subject"), [(1, 10), (300, 100)])
def test_one_topic_or_hundreds(visit, count, texts_per_subject):
    result = topicflow.run(corpus(texts_per_subject)[0], topics=count)
    assert visit(result.path / "report.html").locator(".topic").count() == count
    page = visit(result.path / "report.html", "#map", ready="body[data-drawn] #map.current")
    assert page.locator("#map .annotation").count() > 0
    if count > 1:
        visit(result.path / "report.html", "#themes", ready="body[data-drawn] #themes.current")
        assert page.locator("#themes .theme a:visible").count() == count


def test_heat_maps(full_project, markup, visit, tmp_path):
    text = f"{markup} guitar and piano"
    full_project.explain(text, output=tmp_path / "words.html")
    page = visit(tmp_path / "words.html", ready=".heat")
    expect(page.locator(".text")).to_have_text(text)

    document = long_document(FIRST_FOUR[:2], 6)[0] + markup
    topicflow.explain_boundaries(document, output=tmp_path / "cuts.html")
    page = visit(tmp_path / "cuts.html", ready=".hm")
    expect(page.locator("h2").first).to_contain_text("sentence 6")
