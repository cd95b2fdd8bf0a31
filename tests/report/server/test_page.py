"""The application, driven in headless Chromium as an analyst would."""

import re

import openpyxl
import pytest
from planted import corpus, records
from playwright.sync_api import expect

import topicflow
from topicflow.report.page import _environment

pytestmark = [pytest.mark.download, pytest.mark.slow]

expect.set_options(timeout=60_000)


class App:
    """A served project, and a page that shows it."""

    def __init__(self, page, project, server):
        self.page = page
        self.path = project.path
        self.server = server
        self.view = page.locator(".view.current")
        self.dialog = page.locator("dialog")
        self.items = self.view.locator(".documents > li")

    @property
    def stored(self):
        return topicflow.load(self.path)

    def topic_of(self, document_id):
        return int(self.stored.documents.set_index("id").topic[document_id])

    def go(self, view):
        self.page.goto(self.server.url + view)
        self.page.wait_for_selector(f"body[data-drawn] {view.partition('?')[0]}.current")

    def press(self, label, within=None):
        (within or self.page).get_by_role("button", name=label, exact=True).first.click()

    def commit(self, label, within=None):
        """Press the button that makes an edit, and wait for the new version's page."""
        with self.page.expect_event("load"):
            self.press(label, within or self.dialog)
        self.page.wait_for_selector("body[data-drawn]")

    def undo(self):
        self.commit("Undo", self.page)


@pytest.fixture
def start(browser, copy):
    """Serves the project. An error in a script, a request elsewhere or a run of a document's markup fails the test."""
    page = browser.new_context().new_page()
    page.set_default_timeout(120_000)
    errors = []
    addresses = []
    servers = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))

    def serve(view, **options):
        servers.append(topicflow.serve(copy, **options))
        app = App(page, copy, servers[0])
        app.go(view)
        return app

    yield serve
    hacked = page.evaluate("window.hacked ?? document.querySelector('img')")
    page.context.close()
    servers[0].stop()
    assert errors == []
    assert hacked is None
    assert all(address.startswith(f"http://127.0.0.1:{servers[0].port}/") for address in addresses)


@pytest.fixture
def without_charts(monkeypatch):
    """Leaves Plotly out of the page, for a test that reloads it many times and looks at no chart."""
    monkeypatch.setitem(_environment().globals, "plotly_script", lambda: "const Plotly = { newPlot() {} };")


def test_reading_and_searching_without_the_right_to_edit(start, copy, markup):
    size = copy.topics["size"][0]
    app = start("#topic-0", read_only=True)
    expect(app.view.locator(".count")).to_have_text(f"{size} documents")
    expect(app.page.get_by_role("button", name=re.compile("Rename|Undo"))).to_have_count(0)
    app.press("Next")
    expect(app.view.locator(".pager")).to_contain_text("Page 2")
    app.press("Next")
    expect(app.items).to_have_count(int(size) - 40)

    app.go("#documents")
    app.view.get_by_text("Filter").click()
    app.view.get_by_label("Value").select_option(markup)
    expect(app.view.locator(".count")).to_have_text("60 documents")
    app.view.get_by_label("Order").select_option("down:minutes")
    expect(app.items.first).to_have_attribute("data-id", "r177")

    app.go("#documents")
    app.view.get_by_label("Search").fill("onerror")
    expect(app.items).to_have_count(1)
    app.items.locator(".excerpt").click()
    expect(app.view.locator(".text")).to_contain_text(markup)
    app.go("#document?id=long")
    expect(app.view.locator(".passage")).to_have_count(len(copy.segments.query("id == 'long'")))

    app.go("#documents?search=soccer")
    expect(app.view.locator(".count")).to_have_text("No document matches.")
    app.view.get_by_label(re.compile("^By")).select_option("meaning")
    expect(app.items.last.locator(f"a[href='#topic-{app.topic_of('r1')}']")).to_be_visible()

    assert app.page.goto(app.server.url.partition("?")[0]).status == 401
    expect(app.page.locator("body")).to_contain_text("The token is missing")


@pytest.mark.usefixtures("without_charts")
def test_each_edit_of_a_topic_and_undoing_them_all(start, copy, markup):
    app = start("#topic-0")
    expect(app.page.get_by_role("button", name="Undo")).to_be_disabled()
    app.press("Rename")
    app.dialog.get_by_label("Name").fill(copy.topics.name[1])
    app.press("Rename", app.dialog)
    expect(app.dialog.locator(".error")).to_contain_text(copy.topics.name[1])
    app.dialog.get_by_label("Name").fill(markup)
    app.commit("Rename")
    expect(app.view.locator("h2 .name")).to_have_text(markup)

    app.press("Ignore")
    app.commit("Ignore")
    assert app.stored.topics.ignored[0]
    app.commit("Count again", app.view)
    assert not app.stored.topics.ignored[0]

    app.press("Merge")
    app.dialog.get_by_label("With").select_option("1")
    app.commit("Merge")
    assert app.stored.topics.topic.tolist() == [0, 2, 3]

    app.press("Split")
    app.dialog.get_by_label("Number of parts").fill("2")
    app.press("Preview")
    expect(app.dialog).to_contain_text("would move")
    assert len(app.stored.topics) == 3
    app.commit("Split")
    expect(app.view.locator(".topic")).to_have_count(4)

    for _ in range(5):
        app.undo()
    assert app.stored.documents.equals(copy.documents)
    expect(app.page.get_by_role("button", name="Undo")).to_be_disabled()

    app.go("#topic-3")
    app.press("Retire")
    app.commit("Retire")
    assert app.stored.topics.topic.tolist() == [0, 1, 2]
    app.press("Name afresh")
    app.commit("Name them")
    expect(app.page.locator("#news")).to_contain_text(re.compile("named afresh|Nothing has changed"))


@pytest.mark.usefixtures("without_charts")
def test_checking_moving_and_learning_while_a_refresh_lands(start, copy):
    app = start("#topics")
    app.page.get_by_role("link", name="Worth checking").click()
    app.press("It is right", app.items.nth(0))
    app.items.nth(1).get_by_role("button", name="No, ").click()
    confirmed, moved = (app.items.nth(place).get_attribute("data-id") for place in range(2))
    wanted = int(app.items.nth(1).locator("select").input_value())
    before = app.topic_of(moved)

    with app.page.expect_event("load"):
        copy.refresh(records(corpus(1, seed=5)[0], "new", date="2024-01-20"))
    expect(app.page.locator("#news")).to_contain_text("has been refreshed: 4 documents added")
    expect(app.page.locator("#moves")).to_contain_text("2 moves not saved yet")
    app.commit("Save", app.page)
    assert app.topic_of(moved) == wanted != before
    expect(app.page.locator("#moves")).to_be_hidden()

    app.press("Learn from moves")
    expect(app.dialog).to_contain_text("would move")
    assert app.stored.info["version"] == 3
    app.commit("Learn")
    assert app.stored.info["version"] == 4
    app.undo()

    app.go("#documents?sort=moved")
    expect(app.items).to_have_count(2)
    app.page.get_by_label(f"Move document {moved}", exact=True).select_option(label="Let the model decide again")
    app.commit("Save", app.page)
    assert app.topic_of(moved) == before
    expect(app.items).to_have_attribute("data-id", confirmed)


def test_new_topics_from_a_search_the_map_a_document_and_a_workbook(start, rows, tmp_path):
    app = start("#documents?search=telescope")

    def make_exact_topic(name):
        app.dialog.get_by_label("Name").fill(name)
        app.dialog.get_by_role("checkbox").uncheck()
        app.commit("Make the topic")
        expect(app.view.locator("h2 .name")).to_have_text(name)
        return set(app.stored.documents.query("topic_name == @name").id)

    app.press("Make a topic of these")
    assert make_exact_topic("Telescopes") == {row["id"] for row in rows if "telescope" in row["text"]}
    app.undo()

    app.go("#map")
    app.press("Select")
    plot = app.view.locator(".plot")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    corners = [(0.02, 0.02), (0.5, 0.02), (0.5, 0.98), (0.02, 0.98)]
    for number, (x, y) in enumerate(corners):
        app.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if number == 0:
            app.page.mouse.down()
    app.page.mouse.up()
    n_selected = int(app.view.locator("#picked .count").inner_text().split()[0])
    app.press("Make a topic of these")
    assert len(make_exact_topic("The left half")) == n_selected
    app.undo()

    app.go("#document?id=phone")
    app.view.get_by_label("Move document").select_option(label="A new topic")
    app.press("Save")
    assert make_exact_topic("Ice") == {"phone"}

    app.press("Edit in Excel")
    with app.page.expect_download() as download:
        app.press("Download the documents")
    download.value.save_as(tmp_path / "documents.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "documents.xlsx")
    wanted = app.topic_of("r1")
    assert [workbook.active["A2"].value, workbook.active["B1"].value] == ["r0", "topic"]
    workbook.active["B2"] = wanted
    workbook.save(tmp_path / "documents.xlsx")
    app.dialog.get_by_label("The changed file").set_input_files(tmp_path / "documents.xlsx")
    app.commit("Take the changes")
    assert app.topic_of("r0") == wanted
