"""A project folder: versions share their files, expire, and refuse what is not theirs."""

import json
from pathlib import Path

import pytest
from planted import corpus, records

import topicflow
from topicflow import ProjectError

pytestmark = pytest.mark.download

ROWS = records(corpus()[0])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_version_shares_shards_and_changes_no_old_file(project):
    before = {path: data for path, data in contents(project.path).items() if path.parent != project.path}
    again = topicflow.run(ROWS, project.path, topics=2)
    assert before.items() <= contents(project.path).items()
    assert len(list(project.path.glob("shards/embed/*"))) == 1
    assert (again.info["version"], len(again.topics), len(project.topics)) == (2, 2, 4)
    assert (project.path / "topics.csv").read_text("utf-8").count("\n") == 3


def test_the_manifest_records_how_it_was_made(fitted):
    info = fitted.info
    assert len(info["resolved"]["encoder"]["revision"]) == 40
    assert info["config"]["model"]["name"] == "graph"
    assert info["counts"]["documents"] == 120
    assert "torch" in info["libraries"]


def test_retention_removes_old_versions_and_what_only_they_used(project):
    for count in 2, 3:
        again = topicflow.run(ROWS, project.path, topics=count, settings={"store.keep_versions": 2})
    kept = [len(list(project.path.glob(name))) for name in ("versions/*", "models/*/model.json", "shards/assign/*")]
    assert kept == [2, 2, 2]
    assert len(again.documents) == 120


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "thesis.txt").write_text("Mine")
    with pytest.raises(ProjectError, match="not a topicflow project"):
        topicflow.run(ROWS, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_newer_format_is_refused(project):
    (project.path / "topicflow.json").write_text(json.dumps({"format": 99}))
    for attempt in (lambda: topicflow.load(project.path), lambda: topicflow.run(ROWS, project.path)):
        with pytest.raises(ProjectError, match=r"format 99.*Upgrade"):
            attempt()


def test_a_damaged_file_is_named(project):
    (shard,) = project.path.glob("shards/assign/*")
    shard.write_bytes(shard.read_bytes()[:100])
    with pytest.raises(ProjectError, match=shard.name):
        project.table("documents")


def test_the_pointer_is_replaced_and_read_though_windows_refuses_each_for_a_moment(project, monkeypatch):
    refusals = {"replace": 2, "read_bytes": 2}

    def refuse_at_first(method):
        real = getattr(Path, method)

        def call(path, *arguments):
            if path.name == "topicflow.json" and refusals[method]:
                refusals[method] -= 1
                raise PermissionError(13, "The file is being used by another process")
            return real(path, *arguments)

        monkeypatch.setattr(Path, method, call)

    refuse_at_first("replace")
    project.rename(0, "Renamed")
    refuse_at_first("read_bytes")
    assert topicflow.load(project.path).info["version"] == 2
    assert refusals == {"replace": 0, "read_bytes": 0}
