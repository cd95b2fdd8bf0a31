"""The folder is the user's: only what topicflow wrote is deleted or moved, and no path leaves it."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from planted import corpus, records

import topicflow
from topicflow import InputError, ProjectError
from topicflow.store.folder import ProjectFolder

LEXICAL = {"model": "nmf", "topics": 4, "segment": False, "settings": {"store.keep_versions": 2}}
ROWS = records(corpus(8)[0])

needs_posix = pytest.mark.skipif(os.name == "nt", reason="needs links, locks or fork")


@pytest.fixture(scope="module")
def lexical(tmp_path_factory):
    return topicflow.run(ROWS, tmp_path_factory.mktemp("lexical") / "project", **LEXICAL)


@pytest.fixture
def project(lexical, tmp_path):
    return topicflow.load(shutil.copytree(lexical.path, tmp_path / "project"))


def let_all_expire(path):
    """Replace every row and the model, and then push the earlier versions out."""
    project = topicflow.run(records(corpus(8, seed=5)[0], "other"), path, force=True, **LEXICAL)
    project.edit(rename={int(project.topics.topic[0]): "Mine"})
    return project


def put(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("Mine")
    return file


def test_the_users_files_stay_wherever_they_lie(project):
    names = ["notes.txt", ".draft.partial", "tables/notes.csv", f"tables/sizes-{'a' * 32}.parquet", "shards/mine/a"]
    names += ["models/mine/model.json", f"{project._manifest.model}/card.md", ".receipts/a.json"]
    names += ["versions/000001/a.txt", "versions/000002/a.txt", "versions/2024/a.txt", "versions/.top-1/notes.txt"]
    files = [put(project.path / name) for name in names]
    after = let_all_expire(project.path)
    assert [file.read_text() for file in files] == ["Mine"] * len(files)
    assert not any((project.path / name).exists() for name in project._manifest.shards[0].stages.values())
    assert after.table("history").version.tolist() == [2, 3]
    assert topicflow.check(project.path)["whole"]


@needs_posix
def test_links_are_not_followed(project, tmp_path):
    thesis = put(tmp_path / "mine/thesis.txt")
    for name in ("shards/link", "models/link", "versions/.top-1", f"tables/.{'a' * 32}.partial"):
        (project.path / name).symlink_to(thesis.parent)
    report = put(tmp_path / "mine/report.html")
    (project.path / "report.html").unlink()
    (project.path / "report.html").symlink_to(report)
    (tmp_path / "shortcut").symlink_to(project.path)
    let_all_expire(tmp_path / "shortcut")
    assert (thesis.read_text(), report.read_text()) == ("Mine", "Mine")


@needs_posix
@pytest.mark.parametrize("name", ["tables", "shards/rows", "versions"])
def test_a_linked_folder_is_neither_read_nor_written(project, tmp_path, name):
    elsewhere = (project.path / name).rename(tmp_path / "elsewhere")
    (project.path / name).symlink_to(elsewhere)
    before = sorted(elsewhere.rglob("*"))
    with pytest.raises(ProjectError, match="through a link"):
        let_all_expire(project.path)
    assert sorted(elsewhere.rglob("*")) == before


@pytest.mark.parametrize("name", ["../a.parquet", "/a.parquet", "tables/../../a", "tables\\..\\a", "C:a", "notes.txt"])
@pytest.mark.parametrize("stored_format", [1, 2])
def test_a_manifest_may_list_nothing_outside_the_shared_folders(project, name, stored_format):
    file = project.path / "versions/000001/manifest.json"
    stored = json.loads(file.read_text())
    stored["tables"]["scores"] = name
    file.write_text(json.dumps(stored | {"format": stored_format}))
    with pytest.raises(ProjectError, match="outside the project"):
        topicflow.load(project.path)


def test_a_failed_first_run_takes_only_its_own_files(tmp_path):
    def fail():
        folder = ProjectFolder(tmp_path / "new")
        with folder.writing():
            folder.write_table("shards/rows/a.parquet", pa.table({"text": ["a text"]}))
            put(tmp_path / "new/run.log")
            raise InputError

    with pytest.raises(InputError):
        fail()
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["run.log"]


def test_an_older_pointer_loses_no_newer_version(project, caplog):
    older = (project.path / "topicflow.json").read_bytes()
    project.refresh(records(corpus(1, seed=3)[0], "new"))
    (project.path / "topicflow.json").write_bytes(older)
    assert not topicflow.check(project.path)["whole"]
    summary = topicflow.load(project.path).refresh(records(corpus(1, seed=4)[0], "newer"))
    assert (summary["version"], summary["documents"]) == (3, 40)
    assert "older than the project" in caplog.text


def test_an_old_version_without_its_manifest_blocks_nothing(project):
    project.edit(rename={0: "Mine"})
    (project.path / "versions/000001/manifest.json").unlink()
    assert project.table("history").version.tolist() == [2]
    assert project.refresh(records(corpus(1, seed=3)[0], "new"))["version"] == 3


@needs_posix
def test_a_version_that_is_being_read_outlasts_its_expiry(project):
    rows = project._rows("documents").rows
    after = let_all_expire(project.path)
    assert [row["id"] for row in rows] == [row["id"] for row in ROWS]
    del rows
    after.refresh([])
    with pytest.raises(ProjectError, match=r"has expired.*Open the project again"):
        project.table("documents")


def test_a_file_that_cannot_be_deleted_yet_goes_later(project, monkeypatch):
    """As a mapped file on Windows."""
    busy = project.path / project._manifest.shards[0].rows
    real_unlink = Path.unlink

    def unlink(self, missing_ok=False):
        if self == busy:
            raise PermissionError(errno.EACCES, "in use")
        real_unlink(self, missing_ok)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink)
        after = let_all_expire(project.path)
    assert busy.exists()
    after.refresh([])
    assert not busy.exists()


def test_a_mount_without_fsync(project, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    assert project.edit(rename={0: "Mine"})["version"] == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("format_name", ["jsonl", "csv", "parquet", "xlsx"])
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_named(cli, project, format_name):
    done = cli("export", project.path, "documents", "--format", format_name, "-o", "/dev/full")
    assert (done.status, done.err.startswith("error: /dev/full: No space left")) == (1, True)


@needs_posix
@pytest.mark.slow
def test_a_forked_child_leaves_its_parents_temporary_project():
    code = (
        "import json, os, sys, topicflow\n"
        "project = topicflow.run(json.load(sys.stdin), model='nmf', topics=4, segment=False)\n"
        "if not os.fork():\n    sys.exit()\n"
        "os.wait()\n"
        "print(len(project.documents), project.path)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=json.dumps(ROWS), capture_output=True, text=True)
    count, path = done.stdout.split()
    assert (count, Path(path).exists()) == ("32", False)
