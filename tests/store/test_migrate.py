"""Projects of every format open whole, and the first command that writes migrates those of earlier ones.

The fixtures are from `make_fixture.py`, run with releases 71ef0cb and 999b21a, and with the release of format 3.
"""

import json
import os
import shutil
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from planted import corpus, records
from stored_projects import manifests, read_json, relocate, rewrite_manifests

import topicflow
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.records import with_ids
from topicflow.store.manifest import FORMAT

NEW_TICKET = "T-99,The oven and the flour. Спасибо,22/03/2024\n".encode("cp1251")

RUN_AGAIN = {"model": "nmf", "topics": 4, "segment": False, "force": True}

only_format_1 = pytest.mark.parametrize("folder", [1], indirect=True)
only_format_3 = pytest.mark.parametrize("folder", [3], indirect=True)


@pytest.fixture(params=range(1, FORMAT))
def folder(request, tmp_path, monkeypatch):
    """An unpacked fixture, whose recorded paths lead to its sources, and whose sources are older than its projects."""
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "config"))
    with zipfile.ZipFile(Path(__file__).parents[1] / f"fixtures/format-{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    relocate(tmp_path / "lexical", tmp_path.as_posix())
    for file in (tmp_path / "sources").rglob("*"):
        os.utime(file, (1e9, 1e9))
    return tmp_path


@pytest.fixture
def lexical(folder):
    topicflow.approve(folder / "lexical", all=True)
    return topicflow.load(folder / "lexical")


@pytest.fixture
def tables(folder):
    """The tables that the lexical project's release exported."""
    return read_json(folder / "lexical.json")


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def stored_format(project):
    return read_json(project.path / "topicflow.json")["format"]


def rows_of(project, name, **options):
    return list(topicflow.load(project.path)._rows(name, **options).rows)


def assert_tables_are_as_stored(project, tables):
    for name in tables.keys() - {"texts"}:
        now = rows_of(project, name)
        # `trend` is not stored, but is today's test of the stored counts.
        stored = [{key: value for key, value in row.items() if key != "trend"} for row in tables[name]]
        assert [{key: row[key] for key in then} for row, then in zip(now, stored, strict=True)] == stored


def assert_rows_are_kept(project, tables):
    now = {row["id"]: row for row in rows_of(project, "documents", with_text=True)}
    for then in tables["documents"]:
        assert (now[then["id"]]["text"], now[then["id"]]["date"]) == (tables["texts"][then["id"]], then["date"])


def assert_assign_agrees(project):
    project = topicflow.load(project.path)
    documents = project.table("documents", with_text=True)
    assert project.assign(documents[["id", "text"]]).topic.tolist() == documents.topic.tolist()


def counts(summary):
    return summary["added"], summary["updated"], summary["removed"]


# Reading and migrating.


def test_reading_changes_no_byte_and_gives_the_stored_tables(folder, tables):
    before = contents(folder / "lexical")
    project = topicflow.load(folder / "lexical")
    assert_tables_are_as_stored(project, tables)
    assert {found["file"] for found in topicflow.check(project.path)["damage"]} <= {"report.html"}
    assert len(project.assign(["The oven and the flour."])) == 1
    assert len(project.search("oven")) > 0
    assert project.edit(merge=[[0, 1]], dry_run=True)["topics"] == 3
    after = contents(project.path)
    assert {file: data for file, data in after.items() if file.name != ".lock"}.items() <= before.items()
    assert before.keys() <= after.keys()


def test_a_refresh_with_nothing_new_migrates_once_and_logs_what_moved(lexical, tables, caplog):
    assert counts(lexical.refresh()) == (0, 0, 0)
    assert (stored_format(lexical), "Migrating" in caplog.text) == (FORMAT, True)
    history = rows_of(lexical, "history")
    assert (history[:-1], history[-1]["action"]) == (tables["history"], "migration")
    assert_rows_are_kept(lexical, tables)
    assert [row["name"] for row in rows_of(lexical, "topics")] == [row["name"] for row in tables["topics"]]
    assert None not in [row["mixed"] for row in rows_of(lexical, "topics")]
    assert_assign_agrees(lexical)
    assert topicflow.check(lexical.path)["whole"]

    pairs = zip(tables["documents"], rows_of(lexical, "documents"), strict=True)
    moved = [(then["id"], then["topic"], now["topic"], "migration") for then, now in pairs]
    logged = [(row["id"], row["from"], row["to"], row["cause"]) for row in rows_of(lexical, "moves")]
    assert logged == [move for move in moved if move[1] != move[2]]
    assert bool(logged) == (read_json(manifests(lexical.path)[0])["format"] == 1)

    before = contents(lexical.path)
    assert lexical.refresh()["changed"] is False
    assert contents(lexical.path) == before


@pytest.mark.parametrize(
    "command",
    [
        lambda project: project.edit(rename={1: "Mine"}),
        lambda project: project.rollback(1),
        lambda project: topicflow.check(project.path, repair=True),
        lambda project: topicflow.run(project.path.with_name("sources") / "notes", project.path, **RUN_AGAIN),
    ],
    ids=["edit", "rollback", "repair", "run"],
)
def test_any_command_that_writes_migrates(lexical, command):
    command(lexical)
    assert (stored_format(lexical), topicflow.check(lexical.path)["whole"]) == (FORMAT, True)
    assert_assign_agrees(lexical)
    assert counts(topicflow.load(lexical.path).refresh())[1:] == (0, 0)


@pytest.mark.parametrize("back", [lambda project: project.edit(undo=True), lambda project: project.rollback()])
def test_an_edit_from_before_the_migration_can_be_taken_back(lexical, back):
    lexical.refresh()
    back(lexical)
    assert "Food" not in set(lexical.topics.name)
    assert_assign_agrees(lexical)


@only_format_1
def test_a_refit_still_mends_a_project_whose_model_is_lost(lexical, tables):
    next(lexical.path.glob("models/*/arrays.safetensors")).write_bytes(b"")
    assert lexical.refresh(refit=True)["action"] == "refit"
    assert (stored_format(lexical), "Food" in set(lexical.topics.name)) == (FORMAT, True)
    assert_rows_are_kept(lexical, tables)


def test_erasing_reaches_the_versions_from_before_the_migration(lexical, tables):
    erased = [tables["documents"][0]["id"], "notes/note-0.html"]
    lexical.edit(forget=erased)
    assert counts(lexical.refresh()) == (0, 0, 0)
    assert not set(erased) & set(topicflow.load(lexical.path, version=1).documents.id)
    lexical.rollback(2)
    assert (len(lexical.documents), topicflow.check(lexical.path)["whole"]) == (len(tables["documents"]) - 2, True)
    assert_assign_agrees(lexical)


@only_format_1
def test_a_crash_at_any_write_leaves_the_old_version_or_the_new(lexical, tables, tmp_path, monkeypatch):
    """Each rename makes something permanent, so the folder just before each is all that a crash can leave."""
    real, crashes = Path.replace, []

    def replace(self, target):
        if lexical.path in self.parents:
            crashes.append(shutil.copytree(lexical.path, tmp_path / f"crash-{len(crashes)}"))
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        lexical.refresh()
    migrated = rows_of(lexical, "documents")
    monkeypatch.setenv("TOPICFLOW_APPROVE", "all")
    assert len(crashes) > 8
    for project in map(topicflow.load, crashes):
        assert list(project.documents.topic) in [[row["topic"] for row in it] for it in (tables["documents"], migrated)]
        project.refresh()
        assert (rows_of(project, "documents"), topicflow.check(project.path)["whole"]) == (migrated, True)


@only_format_1
def test_a_file_without_a_checksum_that_is_cut_short_is_found_and_rebuilt(lexical, tables):
    shard = next(lexical.path.glob("shards/assign/*"))
    shard.write_bytes(shard.read_bytes()[:-20])
    found = topicflow.check(lexical.path, repair=True)
    assert ([Path(damage["file"]).name for damage in found["damage"]], found["whole"]) == ([shard.name], True)
    assert_rows_are_kept(lexical, tables)


@only_format_1
def test_the_methods_paragraph_claims_no_resampling_that_is_not_on_record(lexical):
    rewrite_manifests(lexical.path, lambda stored: stored["config"]["model"].update(topics="auto"))
    project = topicflow.load(lexical.path)
    project.edit(rename={1: "Mine"})
    assert stored_format(project) == FORMAT
    assert ("chosen automatically" in project.methods, "Ben-Hur" in project.methods) == (True, False)


def test_a_stored_password_is_never_shown_and_migrating_removes_it(lexical, caplog):
    rewrite_manifests(lexical.path, lambda stored: stored["config"]["cluster"].update(address="ray://a:hunter2@host"))
    project = topicflow.load(lexical.path)
    assert "hunter2" not in str(project.info)
    project.refresh()
    assert not any(b"hunter2" in data for data in contents(project.path).values())
    assert ("cluster.address held a password" in caplog.text, topicflow.check(project.path)["whole"]) == (True, True)


@pytest.mark.download
def test_a_project_with_an_encoder_keeps_its_topics_births_and_edits(folder, no_cached_vectors, encoded):
    project, tables = topicflow.load(folder / "project"), read_json(folder / "tables.json")
    assert_tables_are_as_stored(project, tables)
    has_checksums = not topicflow.check(project.path)["without_checksum"]
    project.refresh([])
    # Only clauses, which earlier formats lack, need the encoder if the stored vectors can be trusted.
    texts = set(project.table("documents", with_text=True).text)
    assert (stored_format(project), texts.isdisjoint(encoded)) == (FORMAT, has_checksums)
    assert set(project.mentions.topic) == set(project.segments.topic.dropna())
    moved = {row["id"] for row in rows_of(project, "moves") if row["cause"] == "migration"}
    for then, now in zip(tables["documents"], rows_of(project, "documents"), strict=True):
        assert (now["topic"] != then["topic"]) == (then["id"] in moved)
    assert moved <= {"r49"}  # The one long text, which mixes subjects.
    assert_assign_agrees(project)

    assert project.refresh(records(corpus(2, seed=8)[0], "later", date="2024-01-11"))["moved"] == 0
    project.refresh(refit=True)
    assert "Food" in set(project.topics.name)
    assert project.rollback(1)["topics"] == 4

    texts, labels = corpus(2, seed=8)
    assert topicflow.tag(folder / "tagger.safetensors", texts).labels.tolist() == [[label] for label in labels]


# What format 3 added.


@only_format_3
def test_a_project_of_format_3_opens_and_refreshes(lexical, tables, folder):
    assert_tables_are_as_stored(lexical, tables)
    assert counts(lexical.refresh()) == (0, 0, 0)
    with (folder / "sources/tickets.csv").open("ab") as file:
        file.write(NEW_TICKET)
    assert counts(lexical.refresh()) == (1, 0, 0)
    assert_rows_are_kept(lexical, tables)
    assert topicflow.check(lexical.path)["whole"]


@only_format_3
@pytest.mark.download
def test_a_student_a_moved_passage_and_a_boundary_outlast_a_refresh(folder):
    project, tables = topicflow.load(folder / "project"), read_json(folder / "tables.json")
    assert_tables_are_as_stored(project, tables)
    assert project._manifest.resolved.student
    passages = [(row["start"], row["end"], row["topic"]) for row in tables["segments"] if row["id"] == "r49"]
    assert len({topic for _, _, topic in passages}) == 3  # The text has two subjects, and a passage was moved.

    summary = project.refresh([{"id": "copy", "text": tables["texts"]["r49"], "date": "2024-01-11"}])
    assert (counts(summary), summary["moved"]) == ((1, 0, 0), 0)
    for document in "r49", "copy":
        segments = project.segments[project.segments.id == document]
        assert list(zip(segments.start, segments.end, segments.topic, strict=True)) == passages
    assert topicflow.check(project.path)["whole"]


# Sources.


def test_feeding_the_sources_again_adds_nothing(lexical, tables, folder):
    for source in ("tickets.csv", "otter.txt", "notes"):
        assert counts(lexical.refresh(folder / "sources" / source)) == (0, 0, 0)
    assert counts(lexical.refresh(prune=True)) == (0, 0, 0)
    assert_rows_are_kept(lexical, tables)


def test_touching_the_sources_adds_nothing(lexical, folder):
    for file in (folder / "sources").rglob("*"):
        os.utime(file, (4e9, 4e9))
    summary = lexical.refresh()
    assert summary["added"] == 0
    assert summary["updated"] <= 1  # Format 1 did not read the transcript's speakers.


def test_what_changed_before_the_migration_is_read(lexical, tables, folder):
    with (folder / "sources/tickets.csv").open("ab") as file:
        file.write(NEW_TICKET)
    (folder / "sources/notes/late.txt").write_text("The planet and the comet.")
    os.utime(folder / "sources/notes/late.txt", (1e9, 1e9))
    (folder / "sources/notes/note-0.html").write_text("<p>The loan and the mortgage.</p>")
    os.utime(folder / "sources/notes/note-0.html", (4e9, 4e9))
    assert counts(lexical.refresh()) == (2, 1, 0)
    texts = set(lexical.table("documents", with_text=True).text)
    assert {"The oven and the flour. Спасибо", "The loan and the mortgage."} <= texts
    assert lexical.refresh(prune=True)["changed"] is False


def test_a_file_that_grows_after_a_refit_adds_only_its_new_row(lexical, tables, folder):
    lexical.edit(rename={1: "Mine"})
    lexical.refresh(refit=True)
    lexical.edit(forget=tables["documents"].pop(0)["id"])
    with (folder / "sources/tickets.csv").open("ab") as file:
        file.write(NEW_TICKET)
    assert counts(lexical.refresh()) == (1, 0, 0)
    assert_rows_are_kept(lexical, tables)


def test_a_later_export_under_another_name_adds_no_row_twice(lexical, folder):
    later = (folder / "sources/tickets.csv").rename(folder / "later.csv")
    assert counts(lexical.refresh(later)) == (0, 0, 0)


@only_format_1
def test_a_touched_file_does_not_undo_a_later_file_s_correction(lexical, folder):
    """Stands in for an export that `joined.csv` corrected: it has an earlier version of one of the same rows."""
    notes = folder / "sources/notes"
    (notes / "earlier.csv").write_text((notes / "joined.csv").read_text().replace("J-0", "draft"))
    assert counts(lexical.refresh()) == (0, 0, 0)


@only_format_1
def test_misread_rows_can_be_corrected_under_their_ids(lexical, tables, folder):
    lexical.refresh()
    summary = lexical.refresh(folder / "sources/tickets.csv", force=True, settings={"input.encoding": "cp1251"})
    assert (counts(summary), set(lexical.documents.id)) == ((0, 36, 0), set(tables["texts"]))


@only_format_1
def test_rows_whose_dates_are_read_otherwise_are_not_added_again(lexical, tables, folder):
    """Stands in for a form of date that format 1 misread: the stored texts, all with other dates."""
    rows = [f'"{tables["texts"][row["id"]]}",25/04/2024' for row in tables["documents"][:36]]
    (folder / "sources/tickets.csv").write_text("\n".join(["body,date", *rows, "The oven,26/04/2024"]), "utf-8")
    assert lexical.refresh()["added"] == 1


@only_format_1
@pytest.mark.parametrize("name", ["day.csv", "sources/tickets.csv"])
def test_its_columns_and_date_order_are_worked_out_even_from_a_source_that_was_overwritten(lexical, folder, name):
    export = folder / name
    export.write_text("channel,date\nphone call,25/03/2024\n")
    with pytest.raises(topicflow.InputError, match="'body', which is not here"):
        lexical.refresh(export)
    export.write_text("id,body\n1,The oven and the flour\n")
    with pytest.raises(topicflow.InputError, match="rows had none"):
        lexical.refresh(export)
    export.write_text("ticket_id,body,date\nT-100,The oven and the flour,04/05/2024\n")
    assert lexical.refresh(export)["added"] == 1
    (expected,) = with_ids([Document("", "The oven and the flour", "2024-05-04")], InputSettings())
    assert lexical.documents.id.iloc[-1] == expected.id


# Approvals.


def as_if_written_here(folder, *, approved=True):
    """Give the lexical project the times and the approvals that its release would have left in this folder."""
    path = folder / "lexical"
    now = datetime.now(UTC).isoformat(timespec="seconds")
    rewrite_manifests(path, lambda stored: stored.update(created=now))
    sources = read_json(manifests(path)[-1])["sources"][0]["paths"] if approved else []
    (folder / "config").mkdir()
    (folder / "config/approvals.jsonl").write_text(
        "".join(json.dumps({"kind": "source", "value": source}) + "\n" for source in sources)
    )
    return path


def states(path):
    return {(row["kind"], row["state"]) for row in topicflow.approve(path)}


@pytest.mark.skipif(os.name != "posix", reason="needs change times")
class TestApprovals:
    def test_a_project_that_was_written_here_goes_on_refreshing(self, folder):
        path = as_if_written_here(folder)
        before = contents(path)
        assert (states(path), contents(path)) == ({("source", "allowed")}, before)
        topicflow.load(path).refresh()
        (folder / "config/approvals.jsonl").unlink()
        assert topicflow.load(path).refresh()["changed"] is False

    @pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
    def test_a_copy_waits_and_is_left_as_it_was(self, folder, copy):
        original = as_if_written_here(folder)
        time.sleep(1.05)  # Times are stated in whole seconds.
        path = shutil.copytree(original, folder / "copy", copy_function=copy)
        with pytest.raises(topicflow.ProjectError, match="approve"):
            topicflow.load(path).refresh()
        assert read_json(path / "topicflow.json")["format"] < FORMAT
        topicflow.load(path).edit(rename={1: "Mine"})
        assert states(path) == {("source", "waiting")}

    def test_only_what_its_release_would_have_used_is_carried_over(self, folder):
        rewrite_manifests(
            folder / "lexical", lambda stored: stored["config"]["llm"].update(endpoint="http://a.invalid")
        )
        path = as_if_written_here(folder, approved=False)
        had_approvals = read_json(path / "topicflow.json")["format"] > 1
        topicflow.load(path).edit(rename={1: "Mine"})
        assert states(path) == {("endpoint", "waiting"), ("source", "waiting" if had_approvals else "allowed")}
