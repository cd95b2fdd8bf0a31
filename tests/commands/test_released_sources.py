"""A project of release 0.1 does not move when its sources are read again, though they could be read better.

The fixture is from `make_sources_fixture.py`: a cp1251 CSV with no id column, an Otter transcript, and a folder that
holds an .eml.
"""

import json
import zipfile
from pathlib import Path

import pytest
from make_sources_fixture import PLACEHOLDER
from planted import corpus, records

import topicflow


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/sources-0.1.zip") as archive:
        archive.extractall(tmp_path)
    # That release passed over mail in a folder.
    (tmp_path / "notes/mail.eml").rename(tmp_path / "mail.eml")
    for manifest in tmp_path.glob("project/versions/*/manifest.json"):
        manifest.write_text(manifest.read_text("utf-8").replace(PLACEHOLDER, tmp_path.as_posix()), encoding="utf-8")
    topicflow.approve(tmp_path / "project", all=True)
    return topicflow.load(tmp_path / "project")


def assert_rows_are_as_released(project, *, ignored=()):
    now = {row["id"]: row for row in project._rows("documents", with_text=True).rows}
    for then in json.loads(project.path.with_name("documents.json").read_text("utf-8")):
        columns = [column for column in then if column not in ignored]
        assert [now[then["id"]][column] for column in columns] == [then[column] for column in columns]


@pytest.mark.parametrize("source", [None, "tickets.csv", "otter.txt", "notes"])
def test_unchanged_sources_change_nothing(released, tmp_path, source):
    summary = released.refresh(source and tmp_path / source)
    assert (summary["changed"], summary["version"]) == (False, 1)


def test_mail_that_was_passed_over_is_added(released, tmp_path):
    (tmp_path / "mail.eml").rename(tmp_path / "notes/mail.eml")
    assert released.refresh()["added"] == 1
    assert_rows_are_as_released(released)


def test_pruning_to_unchanged_sources_removes_nothing(released):
    assert released.refresh(prune=True)["changed"] is False


def test_a_file_that_has_grown_adds_only_its_new_row(released, tmp_path):
    with (tmp_path / "tickets.csv").open("ab") as file:
        file.write("T-99,The oven and the flour. Спасибо,22/03/2024\n".encode("cp1251"))
    summary = released.refresh()
    assert (summary["added"], summary["updated"], summary["moved"]) == (1, 0, 0)
    assert_rows_are_as_released(released)
    assert released.refresh(prune=True)["changed"] is False


def test_an_automatic_refit_keeps_the_rows_and_the_rules(released):
    drifted = records(corpus(60, ["medicine"])[0], "new")
    summary = released.refresh([row["text"] for row in drifted], settings={"refresh.refit_at": 0.3})
    assert (summary["action"], summary["added"], summary["updated"]) == ("refit", 60, 0)
    assert released.info["config"]["input"]["rules"] == 1
    assert_rows_are_as_released(released, ignored=["topic", "score", "confident", "familiar", "theme", "subtopic"])
    assert released.refresh()["changed"] is False


def test_a_later_export_under_another_name_adds_no_row_twice(released, tmp_path):
    later = tmp_path / "later.csv"
    later.write_bytes((tmp_path / "tickets.csv").read_bytes())
    (tmp_path / "tickets.csv").unlink()
    assert released.refresh(later)["changed"] is False


def test_its_date_order_is_worked_out(released, tmp_path):
    (tmp_path / "day.csv").write_text("body,date\nThe oven and the flour,04/05/2024\n")
    released.refresh(tmp_path / "day.csv")
    assert released.documents.date.iloc[-1] == "2024-05-04"


@pytest.mark.parametrize("name", ["day.csv", "tickets.csv"])
def test_its_columns_are_worked_out_even_from_a_source_that_was_overwritten(released, tmp_path, name):
    export = tmp_path / name
    export.write_text("channel,date\nphone call,25/03/2024\n")
    with pytest.raises(topicflow.InputError, match="'body', which is not here"):
        released.refresh(export)
    export.write_text("id,body\n1,The oven and the flour\n")
    with pytest.raises(topicflow.InputError, match="rows had none"):
        released.refresh(export)
    export.write_text("ticket_id,body,date\nT-100,The oven and the flour,25/03/2024\n")
    assert released.refresh(export)["added"] == 1


def test_an_encoding_is_kept_however_late_the_file_shows_it(released, tmp_path, monkeypatch):
    monkeypatch.setattr("topicflow.pipeline.stages.ingest.released._ROWS_TO_RECOGNISE", 2)
    header, rows = (tmp_path / "tickets.csv").read_bytes().split(b"\n", 1)
    newest = b"".join(b"N-%d,The oven number %d,22/03/2024\n" % (number, number) for number in range(3))
    (tmp_path / "tickets.csv").write_bytes(header + b"\n" + newest + rows)
    assert released.refresh()["added"] == 3
