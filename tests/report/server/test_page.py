"""The application, driven in headless Chromium as an analyst would."""

import os
import re

import openpyxl
import pytest
from planted import FIRST_FOUR, corpus, long_document, records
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
        self.press("Undo")
        self.commit("Undo")

    def move(self, within, unsaved, **option):
        """Choose from a menu of destinations, and wait until so many moves are kept."""
        within.get_by_role("combobox", name="Move ").first.select_option(**option)
        expect(self.page.locator("#moves")).to_contain_text(re.compile(rf"^{unsaved} moves? not saved"))


@pytest.fixture
def start(browser):
    """Serves a project. An error in a script, a request elsewhere or a run of a document's markup fails the test."""
    page = browser.new_context().new_page()
    page.set_default_timeout(120_000)
    errors = []
    addresses = []
    servers = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))

    def serve(project, view, **options):
        servers.append(topicflow.serve(project, **options))
        app = App(page, project, servers[-1])
        app.go(view)
        return app

    yield serve
    hacked = page.evaluate("window.hacked ?? document.querySelector('img')")
    page.context.close()
    for server in servers:
        server.stop()
    assert errors == []
    assert hacked is None
    assert all(address.startswith(tuple(f"http://127.0.0.1:{it.port}/" for it in servers)) for address in addresses)


@pytest.fixture
def without_charts(monkeypatch):
    """Leaves Plotly out of the page, for a test that reloads it many times and looks at no chart."""
    monkeypatch.setitem(_environment().globals, "plotly_script", lambda: "const Plotly = { newPlot() {} };")


def test_reading_and_searching_without_the_right_to_edit(start, copy, markup):
    size = copy.topics["size"][0]
    app = start(copy, "#topic-0", read_only=True)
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
def test_each_edit_of_a_topic_and_undo_and_redo(start, copy, rows, markup):
    app = start(copy, "#topic-0")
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

    # Escape closes a dialog, and the keyboard is back where it was.
    app.press("Merge")
    expect(app.dialog.get_by_role("button", name="Merge")).to_be_disabled()
    app.page.keyboard.press("Escape")
    expect(app.dialog).to_have_count(0)
    expect(app.view.get_by_role("button", name="Merge")).to_be_focused()

    app.press("Merge")
    app.dialog.get_by_label("With").select_option("1")
    expect(app.dialog).to_contain_text(f"{copy.topics['size'][1]} documents from “{copy.topics.name[1]}” to “{markup}”")
    assert app.dialog.locator("blockquote").first.inner_text() in {row["text"] for row in rows}
    app.commit("Merge")
    assert app.stored.topics.topic.tolist() == [0, 2, 3]

    app.press("Split")
    app.dialog.get_by_label("Number of parts").fill("50")
    expect(app.dialog.locator(".error")).to_contain_text("Ask for fewer parts, or move its documents with “Move to…”.")
    app.dialog.get_by_label("Number of parts").fill("2")
    new_name = app.dialog.locator(".result b").inner_text().strip("“”")
    assert len(app.stored.topics) == 3
    app.commit("Split")
    assert app.stored.topics.name.iloc[-1] == new_name

    app.undo()
    app.press("Undo")
    expect(app.dialog).to_contain_text(f"“{copy.topics.name[1]}” merged into “{markup}”")
    app.commit("Undo")
    assert app.stored.documents.topic.equals(copy.documents.topic)
    app.press("Redo", app.page.locator("#news"))
    app.commit("Redo")
    assert "by redoing an edit" in set(app.stored.table("changes").detail)
    assert app.stored.topics.topic.tolist() == [0, 2, 3]

    app.go("#topic-3")
    app.press("Retire")
    app.commit("Retire")
    assert app.stored.topics.topic.tolist() == [0, 2]
    app.press("Name afresh")
    app.commit("Name them")
    expect(app.page.locator("#news")).to_contain_text(re.compile("named afresh|Nothing has changed"))


@pytest.mark.usefixtures("without_charts")
def test_checking_and_learning_lose_no_move_to_a_restart_a_refresh_or_a_merge(start, copy):
    app = start(copy, "#review")
    order = app.items.evaluate_all("lines => lines.map(line => line.dataset.id)")
    confirmed, follower, stranded, dropped = [id_ for id_ in order if app.topic_of(id_) == 0][:4]

    def line(document_id):
        return app.view.locator(f"li[data-id='{document_id}']")

    app.press("It is right", line(confirmed))
    app.move(line(follower), 2, value="2")
    app.move(line(stranded), 3, value="3")
    line(dropped).get_by_role("button", name="No, ").click()
    expect(app.view.locator(".count")).to_have_text(f"4 of {len(order)} checked")

    with app.page.expect_event("load"):
        copy.refresh(records(corpus(1, seed=5)[0], "new", date="2024-01-20"))
    expect(app.page.locator("#news")).to_contain_text("has been refreshed: 4 documents added")
    expect(app.view.locator(".count")).to_have_text(f"4 of {len(order)} checked")
    assert app.items.evaluate_all("lines => lines.map(line => line.dataset.id)") == order

    app.server.stop()
    copy.edit(merge=[[1, 2]], retire=3)
    app = start(copy, "#documents?sort=moved")
    app.press("List them")
    listed = app.dialog.locator("li")
    expect(listed.nth(1)).to_contain_text(f"to “{copy.topics.name[1]}”")
    expect(listed.nth(2)).to_contain_text("The topic that it was to go to has ended.")
    app.press("Drop", listed.nth(3))
    expect(listed).to_have_count(3)
    app.page.keyboard.press("Escape")

    app.press("Learn from moves")
    expect(app.dialog).to_contain_text("This includes your 2 unsaved moves")
    app.commit("Learn")
    assert [app.topic_of(id_) for id_ in (confirmed, follower)] == [0, 1]
    expect(app.items).to_have_count(2)
    expect(app.page.locator("#moves")).to_contain_text("1 move not saved yet, of which 1 can no longer be made")

    app.move(line(confirmed), 2, label="Let the model decide again")
    app.commit("Save", app.page)
    expect(app.items).to_have_attribute("data-id", follower)


@pytest.mark.usefixtures("without_charts")
def test_a_passage_found_by_meaning_is_moved_and_boundaries_are_changed(start):
    texts = [long_document(FIRST_FOUR[first : first + 2], 14, seed)[0] for first in range(3) for seed in range(4)]
    project = topicflow.run(records(texts), topics=4, settings={"model.unit": "segment"})
    app = start(project, "#documents?search=soccer&mode=meaning")
    speech = app.items.first.get_attribute("data-id")
    text = texts[int(speech[1:])]

    def passages():
        return app.stored.segments.query(f"id == {speech!r}")

    before = passages()
    football = next(row for row in before.itertuples() if "referee" in text[row.start : row.end])
    wanted = next(topic for topic in range(4) if topic not in set(before.topic))
    app.move(app.items.first, 1, value=str(wanted))
    app.items.first.locator(".excerpt").click()
    app.commit("Save", app.page)
    expect(app.page.locator("#news")).to_contain_text("1 passage moved")
    assert passages().topic.tolist() == before.topic.replace(football.topic, wanted).tolist()
    assert app.stored.segments.query("id != @speech").equals(project.segments.query("id != @speech"))
    shares = app.stored.table("shares").query("id == @speech").set_index("topic").share
    assert shares[wanted] == pytest.approx((football.end - football.start) / len(text), abs=0.01)
    moved = app.view.locator(".passage", has_text="Placed by hand")
    expect(moved.locator("h3")).to_have_text(project.topics.name[wanted])

    sentences = [match.end() for match in re.finditer(r"\. ", text)]
    app.press("Split…")
    app.dialog.get_by_role("radio").nth(4).check()
    app.commit("Split")
    assert passages().start.tolist() == sorted([*before.start, sentences[3]])
    app.press("Shift…")
    app.dialog.get_by_role("radio").nth(6).check()
    app.commit("Shift")
    assert passages().start.tolist() == sorted([*before.start, sentences[5]])
    app.press("Join")
    app.commit("Join")
    assert passages().start.tolist() == before.start.tolist()

    app.view.get_by_role("link", name="Back").click()
    expect(app.view.get_by_label("Search")).to_have_value("soccer")
    app.go("#documents?search=telescope")
    app.press("Make a topic of these")
    app.dialog.get_by_role("checkbox").uncheck()
    app.commit("Make the topic")
    for row in app.stored.segments.itertuples():
        words = texts[int(row.id[1:])][row.start : row.end]
        assert (row.topic == 4) == ("telescope" in words)
        assert row.topic != 4 or not re.search("referee|mortgage", words)


@pytest.mark.usefixtures("without_charts")
def test_a_mention_is_moved_and_a_search_takes_only_its_clauses(start):
    firsts, seconds = corpus(15)[0], corpus(15, seed=1)[0]
    texts = [f"{first} {second}" for first, second in zip(firsts, [*seconds[1:], seconds[0]], strict=True)]
    project = topicflow.run(records(texts), topics=4, settings={"model.unit": "clause"})
    app = start(project, "#document?id=r0")
    first, second = project.table("mentions").query("id == 'r0'").itertuples()
    wanted, missed = (topic for topic in range(4) if topic not in (first.topic, second.topic))
    app.move(app.view.locator(".mentions li").first, 1, value=str(wanted))
    app.view.locator("mark.mention").last.dblclick(position={"x": 5, "y": 5})
    app.move(app.page.locator("#selection"), 2, value=str(missed))
    app.commit("Save", app.page)
    spans = {row.topic: (row.start, row.end) for row in app.stored.table("mentions").query("id == 'r0'").itertuples()}
    assert [spans[wanted], spans[missed]] == [(first.start, first.end), (second.start, second.end)]
    expect(app.view.locator(".mentions li", has_text="Placed by hand")).to_have_count(2)

    app.go("#documents?search=telescope")
    app.press("Make a topic of these")
    app.dialog.get_by_role("checkbox").uncheck()
    app.commit("Make the topic")
    taken = app.stored.table("mentions", with_text=True).query("topic == 4")
    assert len(taken) == sum("telescope" in text for text in texts)
    assert taken.text.str.contains("telescope").all()
    assert not taken.text.str.contains("referee|mortgage|stadium|loan").any()


def test_new_topics_from_a_search_the_map_a_document_and_a_workbook(start, copy, rows, tmp_path):
    app = start(copy, "#documents?search=telescope")

    def make_exact_topic(name):
        app.dialog.get_by_label("Name").fill(name)
        app.dialog.get_by_role("checkbox").uncheck()
        app.commit("Make the topic")
        expect(app.view.locator("h2 .name")).to_have_text(name)
        return set(app.stored.documents.query("topic_name == @name").id)

    app.press("Make a topic of these")
    # Of the long document it takes only some sentences.
    assert make_exact_topic("Telescopes") == {row["id"] for row in rows if "telescope" in row["text"]} - {"long"}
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
    app.move(app.view, 1, label="A new topic")
    app.press("Save")
    assert make_exact_topic("Ice") == {"phone"}

    app.press("Edit in Excel")
    with app.page.expect_download() as download:
        app.press("Download the documents")
    download.value.save_as(tmp_path / "documents.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "documents.xlsx")
    header = [cell.value for cell in workbook.active[1]]
    workbook.active.cell(2, header.index("topic_name") + 1, "Soups")
    workbook.save(tmp_path / "documents.xlsx")
    app.dialog.get_by_label("The changed file").set_input_files(tmp_path / "documents.xlsx")
    expect(app.dialog).to_contain_text("New topic: “Soups”")
    expect(app.dialog.locator("blockquote")).to_have_text(rows[0]["text"])

    os.utime(tmp_path / "documents.xlsx", (0, 1000))
    app.press("Take the changes")
    expect(app.dialog).to_contain_text("documents.xlsx has been changed or moved since you chose it")
    app.dialog.get_by_label("The changed file").set_input_files(tmp_path / "documents.xlsx")
    app.commit("Take the changes")
    assert app.stored.documents.topic_name[0] == "Soups"
