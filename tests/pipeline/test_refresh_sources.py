"""A project remembers how it read its sources, and stops a refresh whose input looks like a failed export."""

import csv
import os
import shutil
import sqlite3
import time

import pandas as pd
import pytest
from planted import corpus

import topicflow
from topicflow import InputError
from topicflow.pipeline.stages.ingest import reader
from topicflow.readers.waves import Waves
from topicflow.text.analyzer import Analyzer

TEXTS = corpus(20)[0]
HEADER = ("id", "body", "date", "channel")


def tickets(numbers, date="25/03/2024", channel="phone call"):
    return [(f"r{number}", TEXTS[number], date, channel) for number in numbers]


def write(path, rows, header=HEADER, hours_ago=None):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    if hours_ago is not None:
        os.utime(path, (time.time() - 3600 * hours_ago,) * 2)
    return path


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    source = write(folder / "first.csv", tickets(range(60)), hours_ago=100)
    return topicflow.run(source, folder / "project", model="nmf", topics=4, segment=False)


@pytest.fixture
def project(first, tmp_path):
    path = shutil.copytree(first.path, tmp_path / "project")
    topicflow.approve(path, all=True)
    return topicflow.load(path)


@pytest.fixture
def day(tmp_path):
    return tmp_path / "day.csv"


def stored(project, column):
    return project.table("documents", with_text=True).set_index("id")[column]


def test_a_table_that_lost_its_text_column_is_refused_until_another_is_named(project, day):
    write(day, [("r70", "An oven", "25/03/2024", "phone call")], ("id", "note", "date", "channel"))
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
        ([(f"r{n}", TEXTS[n][:30], "25/03/2024", "") for n in range(20)], "rewrite 20 of the 60 stored texts"),
        ([(f"r{n}", "[removed]", "25/03/2024", "") for n in range(12)], "12 different texts with only 1"),
        ([*tickets(range(20), date=""), *tickets([20], channel="mail")], "take the date from 20 of the 60"),
    ],
)
def test_an_unusual_share_of_rewritten_rows_stops_the_refresh(project, day, rows, message):
    with pytest.raises(InputError, match=f"{message}.*--force"):
        project.refresh(write(day, rows))
    assert topicflow.load(project.path).info["version"] == 1
    assert project.refresh(day, force=True)["updated"] == len(rows)


def rewritten(texts):
    return [(f"r{number}", text, "25/03/2024", "phone call") for number, text in enumerate(texts)]


UNRELATED = corpus(20, ["music"], seed=5)[0]
SIGNATURE = " Kind regards from the whole team at the front desk, who are there for you on every day of the week."


@pytest.mark.parametrize(
    "texts",
    [
        [text.replace("e", "a", 1) for text in TEXTS[:12]],
        [f"{text} {more}" for text, more in zip(TEXTS[:20], UNRELATED, strict=True)],
        ["[removed]"] * 5,
        [f"[NAME] {text.partition(' ')[2]}" for text in TEXTS[:5]],
        UNRELATED[:2],
        [*UNRELATED[:4], *TEXTS[4:60]],
    ],
    ids=["typos", "appended", "removed", "redacted", "two rewritten", "four of a full export"],
)
def test_corrections_go_through(project, day, texts):
    project.refresh(write(day, rewritten(texts)))
    assert stored(project, "text")[[f"r{n}" for n in range(len(texts))]].tolist() == texts


@pytest.mark.parametrize("hours_ago", [1, 200])
@pytest.mark.parametrize("texts", [UNRELATED[:3], TEXTS[1:9], [*UNRELATED[:12], *TEXTS[12:60]]])
def test_ids_of_unrelated_texts_stop_the_refresh(project, day, texts, hours_ago):
    with pytest.raises(InputError, match=r"day\.csv: \d+ of its ids.*unrelated.*--force"):
        project.refresh(write(day, rewritten(texts), hours_ago=hours_ago))
    assert topicflow.load(project.path).info["version"] == 1


def test_a_shared_signature_does_not_hide_that_a_run_s_files_reuse_ids(tmp_path):
    monday = write(tmp_path / "monday.csv", rewritten(text + SIGNATURE for text in TEXTS[:60]), hours_ago=2)
    tuesday = write(tmp_path / "tuesday.csv", rewritten(text + SIGNATURE for text in UNRELATED[:5]), hours_ago=1)
    with pytest.raises(InputError, match="5 of its ids"):
        topicflow.run([monday, tuesday], model="nmf", topics=4, segment=False)


def test_a_dated_project_refuses_a_table_without_dates(project, day):
    for rows, header in ([("r60", TEXTS[60])], HEADER[:2]), (tickets([60, 61, 62], date=""), HEADER):
        for data in write(day, rows, header), pd.read_csv(day):
            with pytest.raises(InputError, match=r"dates came from the column 'date'.*--date"):
                project.refresh(data)
    assert project.refresh(day, date="")["added"] == 3


def test_a_quiet_day_s_rows_may_lack_their_dates_and_texts(project, day):
    assert project.refresh(write(day, [("r60", "", "", "mail"), ("r61", "", "", "mail")]))["added"] == 2


def test_a_text_column_that_comes_empty_is_refused(project, day):
    with pytest.raises(InputError, match=r"'body' is empty in all 5 rows.*--force"):
        project.refresh(write(day, [(f"new{number}", "", "25/03/2024", "mail") for number in range(5)]))


def test_an_error_message_is_not_taken_for_a_day_without_rows(project, day):
    for content in "<html><h1>502 Bad Gateway</h1></html>\n", '{"error":"token expired"}', "Error: timed out":
        day.write_text(content)
        with pytest.raises(InputError, match=r"day\.csv, line 1.*not a header with the text column 'body'"):
            project.refresh(day)
    for content in "", "ID;Body;Date\n":
        day.write_text(content)
        assert not project.refresh(day)["changed"]


def test_new_rows_that_nearly_all_lack_a_date_are_refused(project, day):
    with pytest.raises(InputError, match=r"19 of its 20 new rows have no date.*--force"):
        project.refresh(write(day, tickets([60]) + tickets(range(61, 80), date="")))
    assert project.refresh(write(day, tickets(range(60, 75)) + tickets(range(75, 80), date="")))["added"] == 20


def test_a_column_of_groups_may_not_go_but_another_may(project, day, tmp_path):
    def without_channel(name, numbers):
        return write(tmp_path / name, [(f"new{n}", TEXTS[n], "25/03/2024") for n in numbers], HEADER[:3])

    plain = topicflow.load(shutil.copytree(project.path, tmp_path / "plain"))
    assert plain.refresh(without_channel("a.csv", range(12)))["added"] == 12

    project.refresh(write(day, tickets(range(60, 80), channel="mail")))
    with pytest.raises(InputError, match=r"b\.csv: the column 'channel'.*is missing.*--force"):
        project.refresh(without_channel("b.csv", range(12)))
    project.refresh(tmp_path / "b.csv", force=True)
    assert project.refresh(without_channel("c.csv", range(12, 24)))["added"] == 12


def test_stored_rows_do_not_lose_a_column_unasked(project, day):
    with pytest.raises(InputError, match=r"lacks the column 'channel'.*60 of the 60.*--force"):
        project.refresh(write(day, [row[:3] for row in tickets(range(70))], HEADER[:3]))


def test_a_column_in_other_capitals_is_the_same_column(project, day):
    summary = project.refresh(write(day, tickets(range(70)), [name.title() for name in HEADER]))
    assert (summary["added"], summary["updated"]) == (10, 0)
    assert stored(project, "channel").tolist() == ["phone call"] * 70


def test_ids_that_start_again_are_noticed_among_stock_answers(project, day):
    answers = ["Too expensive", "Nothing", "Good service", "Long wait", "Satisfied"] * 3
    with pytest.raises(InputError, match="unrelated"):
        project.refresh(write(day, rewritten(answers[:9])))


def test_a_file_that_a_spreadsheet_has_saved_again_adds_only_its_new_rows(project, tmp_path):
    header = ("body", "date")
    rows = [(f"{TEXTS[n]}\nThanks", f"2024-03-26 10:{n:02}:{n:02}") for n in range(30)]
    rows += [("No", "2024-03-26 11:00:33"), ("No", "2024-03-26 11:00:00"), ("No", "2024-03-26 11:00:45")]
    project.refresh(write(tmp_path / "a.csv", rows, header), id="")
    rows.append((TEXTS[70], "2024-03-26 12:00:07"))
    saved = [(text, date[:-3]) for text, date in rows]
    summary = project.refresh(write(tmp_path / "b.csv", saved, header), id="")
    assert (summary["added"], summary["updated"]) == (1, 0)
    other_line_ends = [(text.replace("\n", "\r\n"), date) for text, date in rows]
    assert project.refresh(write(tmp_path / "c.csv", other_line_ends, header), id="")["added"] == 0


def test_rows_without_ids_gain_a_time_zone_and_are_not_added_again(project, day):
    rows = [(TEXTS[n], f"2024-03-26 10:{n:02}") for n in range(20)]
    project.refresh(write(day, rows, ("body", "date")), id="")
    for n_rows, n_updated in (15, 15), (20, 5):
        write(day, [(text, f"{date} AEST") for text, date in rows[:n_rows]], ("body", "date"))
        summary = project.refresh(day)
        assert (summary["added"], summary["updated"]) == (0, n_updated)
    assert stored(project, "date").str.endswith("+10:00").sum() == 20


def test_other_respondents_with_the_same_answers_are_a_new_wave(project, tmp_path):
    answers = ["Too expensive", "Nothing", "Good service", "Long wait"] * 3
    for wave in "12":
        path = write(tmp_path / f"{wave}.csv", [(answer, wave) for answer in answers], ("body", "wave"))
        assert project.refresh(path, id="", date="")["added"] == 12


def test_a_formula_s_column_may_have_one_value_until_another_arrives(project, day):
    notices = project.refresh([], settings={"report.formula": "channel"})["notices"]
    assert any("one value (channel)" in notice for notice in notices)
    summary = project.refresh(write(day, tickets(range(60, 80), channel="mail")))
    assert not any("one value" in notice for notice in summary["notices"])
    assert "phone call vs mail" in (project.path / "report.html").read_text("utf-8")


def test_a_column_that_a_setting_depends_on_may_not_go(project, day):
    project.refresh([], settings={"report.formula": "channel + year"})
    write(day, [row[:3] for row in tickets([60])], HEADER[:3])
    with pytest.raises(InputError, match=r"'channel', which report\.formula depends on"):
        project.refresh(day)
    project.refresh(day, force=True)
    assert project.refresh(write(day, [row[:3] for row in tickets([60, 61])], HEADER[:3]))["added"] == 1


@pytest.mark.parametrize("remedy", ["force", "inbox", "inbox/*.csv"])
def test_a_source_that_has_gone_stops_the_refresh_until_it_is_forgotten_or_watched(project, tmp_path, remedy):
    (tmp_path / "inbox").mkdir()
    days = [write(tmp_path / f"inbox/{number}.csv", tickets([number])) for number in (60, 61)]
    project.refresh(days)
    days[0].unlink()
    with pytest.raises(InputError, match=r"60\.csv: this recorded source is gone.*--force.*folder"):
        project.refresh()
    if remedy == "force":
        project.refresh(force=True)
    else:
        project.refresh(tmp_path / remedy)
        days[1].unlink()
    assert project.refresh()["documents"] == 62


def test_a_refit_does_not_hide_that_the_only_source_has_gone(tmp_path, day):
    project = topicflow.run(write(day, tickets(range(40))), model="nmf", topics=4, segment=False)
    day.unlink()
    with pytest.raises(InputError, match="is gone"):
        project.refresh(refit=True)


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
    monkeypatch.setattr(reader, "read_file", None)
    assert project.refresh()["changed"] is False
    assert project.refresh(day)["changed"] is False
    project.refresh(prune=True, force=True, refit=True)
    assert (len(project.documents), len(project.table("rejected"))) == (61, 1)


@pytest.mark.parametrize("form", ["recorded", "folder", "named", "reversed", "run"])
def test_the_newest_version_of_a_row_wins(project, tmp_path, form):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    old = write(inbox / "day-9.csv", tickets(range(61), channel="old"), hours_ago=9)
    project.refresh(inbox)

    def channel_after_reading():
        files = sorted(inbox.iterdir(), reverse=form == "reversed")
        if form == "run":
            return stored(topicflow.run(inbox, project.path, model="nmf", topics=4, segment=False), "channel")["r60"]
        project.refresh({"recorded": None, "folder": inbox}.get(form, files))
        return stored(project, "channel")["r60"]

    write(inbox / "day-10.csv", tickets([60], channel="fixed"), hours_ago=5)
    assert channel_after_reading() == "fixed"
    old.touch()
    shutil.copy(old, inbox / "copy.csv")
    write(inbox / "late.csv", tickets([60], channel="older"), hours_ago=7)
    assert channel_after_reading() == "fixed"
    write(old, tickets(range(61), channel="new"), hours_ago=1)
    assert channel_after_reading() == "new"


def test_a_correction_outlives_its_file_and_can_be_undone(project, day, tmp_path):
    old = write(tmp_path / "old.csv", tickets([60], channel="old"), hours_ago=9)
    for channel in "fixed", "slip", "fixed":
        project.refresh(write(day, tickets([60], channel=channel), hours_ago=5))
        assert stored(project, "channel")["r60"] == channel
    project.refresh(write(day, tickets([61])))
    project.refresh(old)
    assert stored(project, "channel")["r60"] == "fixed"


def test_a_later_export_may_go_back_to_an_earlier_one_s_bytes(project, tmp_path):
    for night, channel in enumerate(["right", "slip", "right"], 9):
        project.refresh(write(tmp_path / f"export-{night}.csv", tickets([60], channel=channel), hours_ago=20 - night))
        assert stored(project, "channel")["r60"] == channel


def test_a_file_from_a_clock_that_is_ahead_does_not_block_a_correction(project, day, tmp_path):
    project.refresh(write(day, tickets([60], channel="old"), hours_ago=-10))
    project.refresh(write(tmp_path / "fix.csv", tickets([60], channel="fixed")))
    assert stored(project, "channel")["r60"] == "fixed"


def test_a_digest_that_is_renamed_in_a_watched_folder_is_not_read(project, day, tmp_path):
    write(day, tickets([60]))
    project.refresh(tmp_path, digest=tmp_path / "news.md")
    (tmp_path / "news.md").rename(tmp_path / "monday.md")
    assert not project.refresh(tmp_path)["changed"]


def test_python_input_wins_over_the_files_read_so_far_and_yields_to_a_later_one(project, day, tmp_path):
    later = write(tmp_path / "later.csv", [("r60", "A fix", "25/03/2024", "")], hours_ago=1)
    project.refresh(write(day, tickets([60]), hours_ago=2))
    project.refresh([{"id": "r60", "text": "A slip"}])
    project.refresh(day)
    assert stored(project, "text")["r60"] == "A slip"
    project.refresh(later)
    assert stored(project, "text")["r60"] == "A fix"


def test_waves_are_remembered_after_their_file_is_overwritten_and_erased_rows_stay_out(tmp_path, day):
    stock = ["Too expensive"] * 3
    waves = [[(text,) for text in [*texts, *stock]] for texts in (TEXTS[:40], TEXTS[40:50], TEXTS[50:60])]
    project = topicflow.run(write(day, waves[0], ["text"]), tmp_path / "out", model="nmf", topics=4, segment=False)
    assert project.refresh(write(day, waves[1], ["text"]))["added"] == 13
    project.edit(forget=[project.documents.id.iloc[-1]])
    for wave in waves[:2]:
        assert project.refresh(write(tmp_path / "again.csv", wave[::-1], ["text"]))["added"] == 0
    assert project.refresh(pd.DataFrame(waves[2], columns=["text"]))["added"] == 13
    assert project.refresh([*TEXTS[50:62], *stock, *stock])["added"] == 5


def test_a_project_that_has_logged_no_waves_gains_nothing_from_its_sources(tmp_path, monkeypatch):
    waves = [[*TEXTS[:40], "No", "No"], [*TEXTS[40:50], "No"], ["No", "No"]]
    with monkeypatch.context() as patch:
        patch.setattr(Waves, "identify", lambda self, documents: documents)
        project = topicflow.run(waves[0], model="nmf", topics=4, segment=False)
        project.refresh(waves[1])
    assert [project.refresh(wave)["added"] for wave in waves] == [0, 0, 0]
    assert project.refresh([*TEXTS[50:60], "No"])["added"] == 11


def test_rows_in_a_databases_log_are_seen(project, tmp_path):
    database = sqlite3.connect(tmp_path / "in.db", isolation_level=None)
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("CREATE TABLE tickets (id, body, date)")
    for number in 60, 61:
        database.execute("INSERT INTO tickets VALUES (?, ?, '2024-03-25')", (f"r{number}", TEXTS[number]))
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
