"""Outputs replace no input, lose no edit, and are not read back."""

import shutil

import pytest
from planted import corpus, records, write_jsonl

import topicflow
from topicflow.errors import ConfigError, InputError, ProjectError

LEXICAL = {"model": "nmf", "topics": 4, "segment": False}
NEW_ROWS = records(corpus(2, seed=1)[0], "new")


@pytest.fixture(scope="module")
def lexical(tmp_path_factory):
    return topicflow.run(records(corpus()[0]), tmp_path_factory.mktemp("lexical") / "project", **LEXICAL)


@pytest.fixture
def project(lexical, tmp_path):
    return topicflow.load(shutil.copytree(lexical.path, tmp_path / "project"))


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    write_jsonl(tmp_path / "inbox/day.jsonl", NEW_ROWS)
    return tmp_path / "inbox"


def copies(folder):
    return [path.read_text("utf-8") for path in folder.glob("*.kept-*")]


def version(project):
    return topicflow.load(project.path).info["version"]


@pytest.mark.parametrize(
    "name",
    ["inbox", "inbox/day.jsonl", "inbox/day.jsonl/a.md", "project/topics.csv", "project/versions/a.md", "fixed.md"],
)
def test_a_bad_digest_path_stops_the_refresh_before_it_publishes(project, inbox, tmp_path, name):
    (tmp_path / "fixed.md").write_text("mine")
    (tmp_path / "fixed.md").chmod(0o444)
    with pytest.raises(ConfigError):
        project.refresh(inbox, digest=tmp_path / name)
    assert version(project) == 1


def test_a_digest_can_be_had_again_and_outlives_a_retry(cli, project, inbox, tmp_path):
    digest = tmp_path / "new/folder/digest.md"
    project.refresh(inbox, digest=digest, settings={"report.title": "Red\x1b[31m\u202e"})
    news = digest.read_text("utf-8")
    assert "8 added" in news
    assert not {"\x1b", "\u202e"} & set(news)
    project.refresh(digest=digest)
    assert all(words in digest.read_text("utf-8") for words in ("Nothing new", "8 added"))
    assert not copies(digest.parent)
    project.edit(rename={0: "Mine"})
    assert cli("export", project.path, "digest", "--version", 2).out == news
    assert topicflow.load(project.path, version=2).digest == news


def test_outputs_in_a_watched_folder_are_not_read_back(project, inbox):
    project.refresh(inbox, digest=inbox / "digest.md")
    project.export("documents", inbox / "documents.csv", with_text=True)
    project.export("methods", inbox / "methods.txt")
    for data in (None, inbox / "*", sorted(inbox.iterdir())[1:]):
        assert not project.refresh(data, digest=inbox / "digest.md")["changed"]
    assert len(topicflow.ingest(inbox / "documents.csv")) == 128


def test_an_export_in_a_watched_folder_that_has_changed_is_asked_about(project, inbox):
    project.export("topics", inbox / "topics.csv")
    (inbox / "topics.csv").write_text("id,text\nx,Other rows.\n")
    with pytest.raises(InputError, match="has changed since"):
        project.refresh(inbox)


def test_another_projects_export_is_input(project, tmp_path):
    project.export("documents", tmp_path / "parts/documents.csv", with_text=True)
    assert len(topicflow.ingest(tmp_path / "parts")) == 120


def test_an_export_keeps_an_edited_file_and_no_other(project, tmp_path):
    table = tmp_path / "out.csv"
    project.export("topics", table)
    project.export("documents", table)
    assert not copies(tmp_path)
    table.write_text("my notes")
    project.export("topics", table)
    assert copies(tmp_path) == ["my notes"]
    assert "keywords" in table.read_text("utf-8")


def test_an_export_never_replaces_a_source(project, inbox):
    project.refresh(inbox)
    with pytest.raises(ConfigError, match="is an input"):
        project.export("documents", inbox / "day.jsonl")


@pytest.mark.parametrize("name", ["topics.csv", "report.html"])
@pytest.mark.parametrize("command", ["refresh", "edit", "rollback", "repair"])
def test_an_edited_top_file_is_kept(project, name, command, caplog):
    project.edit(rename={1: "Other"})
    assert not copies(project.path)
    (project.path / name).write_text("my notes")
    {
        "refresh": lambda: project.refresh(NEW_ROWS),
        "edit": lambda: project.edit(rename={0: "Mine"}),
        "rollback": project.rollback,
        "repair": lambda: topicflow.check(project.path, repair=True),
    }[command]()
    assert copies(project.path) == ["my notes"]
    assert next(project.path.glob("*.kept-*")).name in caplog.text
    assert topicflow.check(project.path)["whole"]


def test_a_read_only_top_file_stops_the_refresh(project):
    (project.path / "topics.csv").chmod(0o444)
    with pytest.raises(ProjectError, match=r"topics\.csv is read-only"):
        project.refresh(NEW_ROWS)
    assert version(project) == 1


@pytest.mark.parametrize("setting", ["report.formula", "report.cluster"])
def test_a_report_that_lacks_its_column_is_not_published(cli, project, setting):
    with pytest.raises(ConfigError, match=f"{setting} cannot be used"):
        project.refresh(NEW_ROWS, settings={setting: "gone"})
    assert version(project) == 1
    assert project.refresh(NEW_ROWS, settings={setting: ""})["added"] == 8


def test_a_bad_output_is_refused_before_the_input_is_read(cli, tmp_path):
    (tmp_path / "out.csv").mkdir()
    for command in (["tag", "no-tagger", "no-input.csv"], ["reply", "no-input.csv"]):
        done = cli(*command, "-o", tmp_path / "out.csv")
        assert (done.status, "is a folder" in done.err) == (2, True)


def test_a_second_run_reads_none_of_its_own_exports(tmp_path):
    (tmp_path / "inbox").mkdir()
    write_jsonl(tmp_path / "inbox/all.jsonl", records(corpus()[0]))
    first = topicflow.run(tmp_path / "inbox", tmp_path / "project", **LEXICAL)
    first.export("topics", tmp_path / "inbox/topics.csv")
    assert len(topicflow.run(tmp_path / "inbox", tmp_path / "project", **LEXICAL).documents) == 120


def test_top_files_with_no_checksums_are_set_aside(project):
    project.edit(rename={0: "Mine"})
    (project.path / "topics.csv").write_text("my notes")
    (project.path / "versions/000002/manifest.json").write_text("")
    topicflow.load(project.path, version=1).rollback(1)
    assert [path.read_text() for path in project.path.glob("set-aside/*/topics.csv")] == ["my notes"]
    assert not copies(project.path)
