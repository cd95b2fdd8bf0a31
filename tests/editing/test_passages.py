"""Correcting the passages of long documents and their boundaries, on planted subjects."""

import itertools
import shutil
import subprocess

import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook
from planted import FIRST_FOUR, long_document, records

import topicflow
from topicflow.errors import ConfigError, InputError

pytestmark = [pytest.mark.download, pytest.mark.slow]

ASIDE = "Tobacco causes cancer. We will raise the price of cigarettes and tobacco. Teenagers must stop smoking. "
ORDERS = list(itertools.permutations(FIRST_FOUR, 3))[::2]
TEXTS = [long_document(order, length=10, seed=seed)[0] for seed, order in enumerate(ORDERS)]
_middle = TEXTS[1].index(". ", 200) + 2
TEXTS[1] = TEXTS[1][:_middle] + ASIDE + TEXTS[1][_middle:]


@pytest.fixture(scope="module")
def speeches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speeches") / "project"
    settings = {"describe.names": "keywords", "model.unit": "segment"}
    return topicflow.run(records(TEXTS, date="2024-03-04"), folder, topics=4, settings=settings)


@pytest.fixture
def project(speeches, tmp_path):
    return topicflow.load(shutil.copytree(speeches.path, tmp_path / "project"))


def passages(project, document="r0"):
    segments = project.segments
    return segments[segments["id"] == document].reset_index(drop=True)


def cuts(project, document="r0"):
    return passages(project, document)[["start", "topic"]].to_numpy().tolist()


def share(project, topic):
    return project.table("shares").query("id == 'r0' and topic == @topic")["share"].sum()


def test_moved_passages_and_boundaries_hold_through_undo_refresh_and_refit_until_erased(project):
    (_, first), (second_start, second), (third_start, third) = cuts(project)
    trend = project.table("trends").query("topic == @third")["share"].sum()
    preview = project.move(passages(project).iloc[[0]], third, dry_run=True)
    moved = preview["movements"][0]
    assert (moved["unit"], moved["from"], moved["to"], moved["count"]) == ("passages", first, third, 1)
    assert TEXTS[0].startswith(moved["samples"][0]["text"].removesuffix("…"))
    assert project.edit(move={"r0@5": third})["movements"] == preview["movements"]
    assert project.documents["topic"][0] == third
    assert share(project, third) == pytest.approx(1 - (third_start - second_start) / len(TEXTS[0]), abs=1e-3)
    assert project.table("trends").query("topic == @third")["share"].sum() > trend

    inside, later = TEXTS[0].index(". ", 100) + 2, TEXTS[0].index(". ", second_start) + 2
    summary = project.edit(add_boundary=f"r0@{inside + 3}", shift_boundary={f"r0@{second_start}": later})
    assert summary["moved_passages"] == 1
    corrected = [[0, third], [inside, third], [later, second], [third_start, third]]
    assert cuts(project) == corrected
    project.edit(remove_boundary=f"r0@{inside}")
    assert "1 boundary removed" in project.undo()["message"]
    assert "Redid: 1 boundary removed" in project.redo()["message"]
    assert cuts(project) == [corrected[0], *corrected[2:]]
    with pytest.raises(ConfigError, match="nothing to redo"):
        project.redo()
    project.undo()

    project.refresh([{"id": "copy", "text": TEXTS[0], "date": "2024-03-05"}])
    project.rename(first, "Renamed")
    news = (project.path / "report.html").read_text("utf-8").split("What changed since last time?")[1][:900]
    assert "1 document added" in " ".join(news.split())
    assert "Renamed" in news
    project.refresh(refit=True, settings={"model.topics": 4})
    assert cuts(topicflow.load(project.path)) == cuts(project, "copy") == corrected
    assert project.assign([TEXTS[0]])["topic"][0] == third
    project.forget(["r0", "copy"])
    stored = [*project.path.glob("tables/*moved-texts*"), *project.path.glob("tables/*fixed-passages*")]
    assert stored
    assert not any(len(pq.read_table(path)) for path in stored)


def test_a_whole_document_takes_its_passages_along_and_review_lists_the_others(project):
    before = cuts(project)
    (absent,) = set(project.topics["topic"]) - {topic for _, topic in before}
    summary = project.edit(move={"r0": absent}, ignore=before[0][1])
    assert (summary["moved_passages"], summary["moved"]) == (3, 1)
    assert cuts(project) == [[start, absent] for start, _ in before]
    assert share(project, absent) == 1

    listed = project.review(40)
    assert len(listed.merge(project.segments, on=["id", "start", "end", "topic"])) == len(listed) > len(TEXTS)
    assert "r0" not in set(listed["id"])
    assert before[0][1] not in {*listed["topic"], *listed["other_topic"]}
    hidden = project.merge([before[0][1], absent], dry_run=True)
    assert hidden["into_ignored"]["passages"] == (project.segments["topic"] == absent).sum()
    assert "would hide" in hidden["notices"][0]
    project.unmove("r0")
    assert cuts(project) == before


def test_a_topic_from_a_search_holds_the_sentences_about_it_and_no_others(project):
    before = project.documents["topic"]
    assert project.new_topic("Tobacco", search="tobacco")["moved_passages"] == 1
    (text,) = project.table("segments", with_text=True).query("topic_name == 'Tobacco'")["text"]
    assert text == ASIDE
    assert (project.documents["topic"] != before).sum() <= 1


def test_places_that_name_nothing_are_refused(project):
    for edit, message in [
        ({"move": {"r0@5-99999": 0}}, "names no words"),
        ({"move": {"nobody@5-9": 0}}, "no document 'nobody'"),
        ({"move": {"r0@5": 0, "r0@6": 1}}, "same text"),
        ({"add_boundary": "r0@1"}, "already starts"),
        ({"remove_boundary": "r0@150"}, "no boundary at 150"),
        ({"shift_boundary": {f"r0@{cuts(project)[1][0]}": len(TEXTS[0]) - 80}}, "cannot go to"),
        ({"unmove": "r0@5"}, "has not been moved"),
    ]:
        with pytest.raises(ConfigError, match=message):
            project.edit(**edit)
    assert project.info["version"] == 1


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_workbook_that_libreoffice_saved_moves_a_passage_and_names_a_slip(project, tmp_path):
    project.rename(0, "Billing")
    before = project.segments
    row, other = before.index[before["topic"] != 0][:2]
    project.export("workbook", tmp_path / "book.xlsx")
    book = load_workbook(tmp_path / "book.xlsx")
    column = [cell.value for cell in book["segments"][1]].index("topic_name") + 1
    book["segments"].cell(row + 2, column).value = "Billing"
    book["segments"].cell(other + 2, column).value = "Billnig"
    book.save(tmp_path / "book.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", "book.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    path = tmp_path / "saved" / "book.xlsx"
    saved = load_workbook(path)
    (menu,) = saved["segments"].data_validations.dataValidation
    title, cells = menu.formula1.split("!")
    assert [cell.value for (cell,) in saved[title.strip("'")][cells]] == list(project.topics["name"])
    summary = project.import_edits(path)
    assert summary["new_topics"] == [{"topic": 4, "name": "Billnig", "near": {"topic": 0, "name": "Billing"}}]
    after = project.segments["topic"]
    assert after[after != before["topic"]].to_dict() == {row: 0, other: 4}
    assert not project.import_edits(path)["changed"]


def test_a_checked_long_document_keeps_its_other_passages_and_a_changed_span_is_refused(project, tmp_path):
    before = cuts(project)
    project.documents[:1].assign(checked="x").to_csv(tmp_path / "checked.csv")
    assert project.import_edits(tmp_path / "checked.csv")["changes"][0]["detail"] == "1 passage placed here"
    assert cuts(project) == before
    passages(project).assign(end=7).to_csv(tmp_path / "spans.csv")
    with pytest.raises(InputError, match="no passage or mention is at 'r0@0-7'"):
        project.import_edits(tmp_path / "spans.csv")
