"""A project remembers how it read its sources, and stops a refresh whose input looks like a failed export."""

import csv
import shutil
import sqlite3

import pandas as pd
import pytest
from planted import corpus

import topicflow
from topicflow import InputError
from topicflow.pipeline.stages.ingest import intake
from topicflow.text.analyzer import Analyzer

TEXTS = corpus(20)[0]
HEADER = ("id", "body", "date", "channel")


def tickets(numbers, date="25/03/2024", channel="phone call"):
    return [(f"r{number}", TEXTS[number], date, channel) for number in numbers]


def write(path, rows, header=HEADER):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    source = write(folder / "first.csv", tickets(range(60)))
    return topicflow.run(source, folder / "project", model="nmf", topics=4, segment=False)


@pytest.fixture
def project(first, tmp_path):
    return topicflow.load(shutil.copytree(first.path, tmp_path / "project"))


@pytest.fixture
def day(tmp_path):
    return tmp_path / "day.csv"


def stored(project, column):
    return project.table("documents", with_text=True).set_index("id")[column]


def test_a_table_that_lost_its_text_column_is_refused_until_another_is_named(project, day):
    write(day, [("r70", "An oven", "phone call")], ("id", "note", "channel"))
    for data in day, pd.read_csv(day):
        with pytest.raises(InputError, match=r"column 'body', which is not here.*'note'.*--text"):
            project.refresh(data)
    assert project.refresh(day, text="note")["added"] == 1
    assert project.refresh()["changed"] is False


def test_a_wordier_column_does_not_become_the_text(project, day):
    write(day, [(*tickets([60])[0], " ".join(TEXTS))], (*HEADER, "text"))
    project.refresh(day)
    assert stored(project, "text")["r60"] == TEXTS[60]


@pytest.mark.parametrize("name", ["ticket", "ticket_id"])
def test_a_renamed_id_column_is_refused_until_it_is_named(project, day, name):
    write(day, tickets(range(50, 62)), (name, *HEADER[1:]))
    with pytest.raises(InputError, match=r"ids came from the column 'id'.*--id"):
        project.refresh(day)
    assert project.refresh(day, id=name)["added"] == 2


def test_an_empty_id_column_is_refused_until_ids_are_waived(project, day):
    write(day, [("", *row[1:]) for row in tickets([60, 61])])
    with pytest.raises(InputError, match="missing or empty"):
        project.refresh(day)
    assert project.refresh(day, id="")["added"] == 2


def test_ids_that_appear_are_refused(tmp_path, day):
    write(day, [row[1:] for row in tickets(range(40))], HEADER[1:])
    project = topicflow.run(day, model="nmf", topics=4, segment=False)
    write(day, tickets(range(40)))
    with pytest.raises(InputError, match="--id id"):
        project.refresh()


def test_plain_python_input_needs_no_flag(project):
    assert project.refresh([TEXTS[60]])["added"] == 1
    assert project.refresh([{"text": TEXTS[61]}])["added"] == 1


def test_the_date_order_settles_a_later_file_and_a_contrary_one_is_refused(project, day, tmp_path):
    project.refresh(write(day, tickets([60], "04/05/2024")))
    assert stored(project, "date")["r60"] == "2024-05-04"
    write(day, [*tickets([61], "04/05/2024"), *tickets([62], "04/25/2024")])
    with pytest.raises(InputError, match=r"line 3.*were day-first.*input.date_order=month-first"):
        project.refresh(day, settings={"input.bad_rows": "skip"})
    project.refresh(day, settings={"input.date_order": "month-first"})
    assert stored(project, "date")["r61"] == "2024-04-05"
    with pytest.raises(InputError, match="ambiguous"):
        project.refresh(write(tmp_path / "third.csv", tickets([63], "04/05/2024")))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(f"r{n}", TEXTS[n + 1], "25/03/2024", "") for n in range(20)], "rewrite 20 of the 60 stored texts"),
        ([(f"r{n}", "[removed]", "25/03/2024", "") for n in range(12)], "12 different texts with only 1"),
        (tickets(range(20), date=""), "take the date from 20 of the 60"),
    ],
)
def test_an_unusual_share_of_rewritten_rows_stops_the_refresh(project, day, rows, message):
    with pytest.raises(InputError, match=f"{message}.*--force"):
        project.refresh(write(day, rows))
    assert topicflow.load(project.path).info["version"] == 1
    assert project.refresh(day, force=True)["updated"] == len(rows)


def test_a_few_corrections_go_through(project, day):
    rows = [(f"r{n}", TEXTS[n + 1], "25/03/2024", "") for n in range(12)]
    assert project.refresh(write(day, rows))["updated"] == 12


def test_pruning_to_as_many_rows_with_other_ids_stops(project, day):
    write(day, [(f"other-{row[0]}", *row[1:]) for row in tickets(range(60))])
    with pytest.raises(InputError, match="remove 60 of the 60"):
        project.refresh(day, prune=True)


def test_a_refresh_that_adds_nothing_remembers_its_source_and_rejects(project, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    assert project.refresh(inbox, settings={"input.bad_rows": "skip"})["changed"] is False
    write(inbox / "bad.csv", tickets([60], "not a date"))
    version = project.refresh()["version"]
    assert project.table("rejected").place.tolist() == ["line 2"]
    assert project.refresh()["version"] == version
    write(inbox / "bad.csv", [])
    project.refresh()
    assert project.table("rejected").empty
    write(inbox / "day.csv", tickets([60, 61]))
    assert project.refresh()["added"] == 2


def test_a_file_whose_bytes_are_the_same_is_not_read_again(project, day, monkeypatch):
    write(day, [*tickets([60]), *tickets([61], "not a date")])
    project.refresh(day, settings={"input.bad_rows": "skip"})
    monkeypatch.setattr(intake, "read_file", None)
    assert project.refresh()["changed"] is False
    assert project.refresh(day)["changed"] is False
    project.refresh(prune=True, force=True, refit=True)
    assert (len(project.documents), len(project.table("rejected"))) == (61, 1)


def test_the_latest_edition_of_a_row_wins_whichever_files_are_read_again(project, day, tmp_path):
    project.refresh(write(day, tickets([60, 61], channel="old")))
    later = write(tmp_path / "later.csv", tickets([60], channel="new"))
    project.refresh(later)
    write(day, tickets([60, 61, 62], channel="old"))
    assert (project.refresh()["added"], stored(project, "channel")["r60"]) == (1, "new")
    write(later, [])
    assert (project.refresh(prune=True)["removed"], stored(project, "channel")["r60"]) == (0, "old")


def test_an_old_file_that_is_given_again_restores_its_rows(project, day):
    project.refresh(write(day, tickets([60])))
    project.refresh([{"id": "r60", "text": "A slip"}])
    project.refresh(day)
    assert stored(project, "text")["r60"] == TEXTS[60]


def test_rows_in_a_databases_log_are_seen(project, tmp_path):
    database = sqlite3.connect(tmp_path / "in.db", isolation_level=None)
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("CREATE TABLE tickets (id, body)")
    for number in 60, 61:
        database.execute("INSERT INTO tickets VALUES (?, ?)", (f"r{number}", TEXTS[number]))
        assert project.refresh(tmp_path / "in.db")["added"] == 1
    database.close()


def test_new_metadata_is_neither_split_again_nor_taken_for_new_text(project, day, monkeypatch):
    project.refresh(write(day, tickets(range(60, 65))))
    topics = stored(project, "topic")
    analyzed = []
    analyze = Analyzer.analyze
    monkeypatch.setattr(Analyzer, "analyze", lambda self, text: analyzed.append(text) or analyze(self, text))
    summary = project.refresh(write(day, tickets(reversed(range(67)), channel="closed")))
    assert (summary["added"], summary["updated"], summary["drift"]["texts"]) == (2, 65, 7)
    assert set(analyzed) & set(TEXTS) == set(TEXTS[65:67])
    assert stored(project, "topic")[topics.index].equals(topics)
