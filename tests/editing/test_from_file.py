"""`edit --from FILE`: an exported table that a user has changed."""

import shutil

import pytest
from openpyxl import load_workbook
from planted import corpus, records

import topicflow
from topicflow.errors import InputError


@pytest.fixture(scope="module")
def lexical(tmp_path_factory):
    rows = records(corpus()[0], date="2024-03-04")
    rows[8]["id"] = "-x3"
    rows[12]["id"] = "007"
    rows.append({"id": "twin", "text": rows[16]["text"]})
    rows.append({"id": "mixed", "text": f"{rows[0]['text']} {rows[1]['text']}"})
    folder = tmp_path_factory.mktemp("lexical") / "project"
    return topicflow.run(rows, folder, model="nmf", topics=4, segment=False, settings={"describe.names": "keywords"})


@pytest.fixture
def project(lexical, tmp_path):
    return topicflow.load(shutil.copytree(lexical.path, tmp_path / "project"))


def exported(project):
    """The documents with their topics' names, by id."""
    return project.documents.set_index("id")


def saved(table, project, **options):
    path = project.path.parent / "changed.csv"
    table.to_csv(path, **options)
    return path


def test_a_changed_topic_in_a_workbook_moves_that_document_once(project, tmp_path):
    before = exported(project)["topic"]
    path = tmp_path / "documents.xlsx"
    project.export("documents", path)
    book = load_workbook(path)
    header = [cell.value for cell in book.active[1]]
    for row in 8, 12:
        book.active.cell(row + 2, header.index("topic") + 1).value = int(before["r1"])
    book.save(path)

    assert project.edit(from_file=path)["moved"] == 2
    assert exported(project)["topic"].to_dict() == before.to_dict() | {"-x3": before["r1"], "007": before["r1"]}
    assert not project.edit(from_file=path)["changed"]


def test_an_unchanged_export_is_no_edit_even_after_the_project_has_changed(project, tmp_path):
    path = tmp_path / "documents.csv"
    project.export("documents", path)
    project.edit(merge=[[0, 1]], rename={2: "Other"}, split={3: 2})
    assert not project.edit(from_file=path)["changed"]


def test_names_move_rename_and_create_in_a_csv_as_a_german_excel_saves_it(project):
    table = exported(project)
    before = table["topic"].copy()
    table.loc[before == before["r2"], "topic_name"] = "Sterne"
    table.loc["r0", "topic_name"] = table.loc["r1", "topic_name"].upper()
    table.loc["r4", "topic_name"] = "Sterne"
    table.loc[["r3", "r7"], "topic_name"] = "Gebühren"
    project.edit(from_file=saved(table, project, sep=";", decimal=",", encoding="utf-8-sig"))

    after = exported(project)
    assert after["topic"].to_dict() == before.to_dict() | {"r0": before["r1"], "r4": before["r2"], "r3": 4, "r7": 4}
    assert after["topic_name"][["r2", "r3"]].tolist() == ["Sterne", "Gebühren"]


def test_a_workbooks_sheet_of_topics_renames_and_its_other_sheets_are_no_edits(project, tmp_path):
    path = tmp_path / "book.xlsx"
    project.export("workbook", path)
    book = load_workbook(path)
    book["topics"]["B3"] = "Renamed"
    book.save(path)
    summary = project.edit(from_file=path)
    assert (summary["moved"], project.topics["name"][1]) == (0, "Renamed")


def test_a_checked_row_of_a_review_confirms_its_topic(project):
    table = project.review(4).set_index("id")
    table["checked"] = ["x", None, "no", None]
    summary = project.edit(from_file=saved(table, project))
    assert summary["moved"] == 0
    assert [change["topic"] for change in summary["changes"]] == [table["topic"].iloc[0]]


def test_every_conflict_is_named_by_its_row_and_nothing_changes(project):
    table = exported(project).astype({"topic": object})
    topic = table["topic"].copy()
    table.loc["r0", ["topic", "topic_name"]] = topic["r1"], table.loc["r2", "topic_name"]
    table.loc["r1", "topic"] = 99
    table.loc["r2", "topic"] = "three"
    table.loc["r3", "topic_name"] = table.loc["r5", "topic_name"][:-1]
    table.loc["r4", "topic"] = topic["r1"]
    table.loc[["r16", "twin"], "topic"] = topic["r1"], topic["r2"]
    table = table.rename(index={"007": "7"})
    project.edit(move={"r4": topic["r2"]})

    with pytest.raises(InputError) as refusal:
        project.edit(from_file=saved(table, project))
    expected = {
        2: "is not named",
        3: "no live topic 99",
        4: "not a number",
        5: "nearly is",
        6: "since the export",
        14: "no document '7'",
        122: "line 18 has the same text",
    }
    lines = str(refusal.value).splitlines()[1:]
    for line, (number, cause) in zip(lines, expected.items(), strict=True):
        assert f"line {number}: " in line
        assert cause in line
    assert topicflow.load(project.path).info["version"] == 2


def test_a_file_with_other_columns_is_refused(project):
    with pytest.raises(InputError, match="no table has the column `id`"):
        project.edit(from_file=saved(exported(project)[["score", "confident"]], project))


def test_a_table_of_shares_is_not_taken_for_moves(project, tmp_path):
    project.export("shares", tmp_path / "shares.csv")
    with pytest.raises(InputError, match="no table has"):
        project.edit(from_file=tmp_path / "shares.csv")


def test_a_later_export_can_move_a_document_back(project):
    before = exported(project)
    document = "mixed"
    project.edit(move={document: (before["topic"][document] + 1) % 4})
    table = exported(project)
    table.loc[document, ["topic", "topic_name"]] = before.loc[document, ["topic", "topic_name"]]
    assert project.edit(from_file=saved(table, project))["moved"] == 1
