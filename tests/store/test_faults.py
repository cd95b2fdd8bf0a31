"""Whatever goes wrong in a refresh, the last version stays whole and the next try gives the undisturbed result."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from planted import corpus, records, write_jsonl

import topicflow
from topicflow import InputError, LockedError
from topicflow.store.folder import ProjectFolder
from topicflow.support import files

pytestmark = [pytest.mark.download, pytest.mark.slow]

NEW = records(corpus(15, ["music", "cooking"], seed=4)[0], "new")


def state(path):
    project = topicflow.load(path)
    tables = {name: list(project._rows(name).rows) for name in ("documents", "topics", "segments", "scores", "moves")}
    return tables | {"version": project.info["version"], "changes": project.table("changes").change.tolist()}


@pytest.fixture(scope="module")
def outcomes(fitted, tmp_path_factory):
    """The project's state before and after an undisturbed refresh."""
    copy = shutil.copytree(fitted.path, tmp_path_factory.mktemp("calm") / "project")
    topicflow.load(copy).refresh(NEW)
    return state(fitted.path), state(copy)


def assert_recovers(path, outcomes):
    assert state(path) in outcomes
    topicflow.load(path).refresh(NEW)
    assert state(path) == outcomes[1]
    assert (path / "topics.csv").read_text("utf-8").count("\n") == 6
    assert not [*path.rglob(f"*{files.PARTIAL}"), *path.glob("versions/.*")]


def test_a_crash_before_any_write_of_any_stage(project, outcomes, tmp_path, monkeypatch):
    """Each rename makes something permanent, so the folder just before each is all that a crash can leave."""
    real, crashes = Path.replace, []

    def replace(self, target):
        if project.path in self.parents:
            crashes.append(shutil.copytree(project.path, tmp_path / f"crash-{len(crashes)}"))
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        project.refresh(NEW)
    assert len(crashes) > 15
    for path in crashes:
        assert_recovers(path, outcomes)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize("moment", ["embed", "topicflow.json"])
def test_a_killed_process_leaves_no_lock(project, outcomes, tmp_path, moment):
    code = (
        "import os, pathlib, sys, topicflow\nreal = pathlib.Path.replace\n"
        "def replace(self, to): return os.kill(os.getpid(), 9) if sys.argv[3] in to.parts else real(self, to)\n"
        "pathlib.Path.replace = replace\n"
        "topicflow.load(sys.argv[1]).refresh(sys.argv[2])"
    )
    source = write_jsonl(tmp_path / "in.jsonl", NEW)
    assert subprocess.run([sys.executable, "-c", code, project.path, source, moment]).returncode == -signal.SIGKILL
    assert_recovers(project.path, outcomes)


@pytest.mark.parametrize("writes_left", [0, 5, 21, 33])
def test_a_full_disk(cli, project, outcomes, tmp_path, monkeypatch, writes_left):
    real, left = os.fsync, iter(range(writes_left))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        done = cli("refresh", project.path, write_jsonl(tmp_path / "in.jsonl", NEW))
    assert (done.status, "No space left" in done.err) == (1, True)
    assert_recovers(project.path, outcomes)


def test_a_second_refresh_is_turned_away_and_readers_are_not(project, outcomes, monkeypatch):
    real_publish = ProjectFolder.publish
    under_way = threading.Event()
    may_finish = threading.Event()

    def publish_when_allowed(*arguments):
        under_way.set()
        may_finish.wait(60)
        real_publish(*arguments)

    monkeypatch.setattr(ProjectFolder, "publish", publish_when_allowed)
    first = threading.Thread(target=topicflow.load(project.path).refresh, args=[NEW])
    first.start()
    assert under_way.wait(60)
    with pytest.raises(LockedError):
        project.refresh(NEW)
    may_finish.set()
    while first.is_alive():
        assert state(project.path) in outcomes
    assert state(project.path) == outcomes[1]
    assert len(project.documents) == 120


def test_a_damaged_cache_entry(project, outcomes, cache):
    for path in cache.glob("vectors/*.sqlite"):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE vectors SET vector = zeroblob(length(vector)) WHERE rowid % 7 = 0")
    project.refresh(NEW)
    assert project.documents.topic.tolist() == [row["topic"] for row in outcomes[1]["documents"]]


def test_a_broken_file(project, outcomes, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", NEW)
    source.write_text(source.read_text()[:-20])
    with pytest.raises(InputError, match="line 30"):
        project.refresh(source)
    assert state(project.path) == outcomes[0]
    assert_recovers(project.path, outcomes)
