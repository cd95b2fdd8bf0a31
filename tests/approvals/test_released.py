"""Which projects of release 0.1 are recognised as the user's own."""

import json
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from make_sources_fixture import PLACEHOLDER

import topicflow

ENDPOINT = "http://localhost:8080/v1"


@pytest.fixture
def unpacked(tmp_path, monkeypatch):
    """A released project beside its sources, for a user who has approved nothing."""
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "config"))
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/sources-0.1.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "project"


def write_manifest(project, **changes):
    (path,) = project.glob("versions/*/manifest.json")
    manifest = json.loads(path.read_text("utf-8").replace(PLACEHOLDER, project.parent.as_posix()))
    manifest["config"]["llm"] |= {"endpoint": ENDPOINT, "model": "m"}
    path.write_text(json.dumps(manifest | changes), encoding="utf-8")


def waiting(project):
    return {Path(row["value"]).name for row in topicflow.approve(project) if row["state"] == "waiting"}


def replace_the_export(project):
    (project.parent / "tickets.csv").write_text("ticket,body\nT-1,Nothing that the project has seen\n")


def test_sources_whose_texts_it_holds_are_its_own_but_no_endpoint_is(unpacked):
    write_manifest(unpacked)
    assert waiting(unpacked) == {"v1"}


def test_in_a_copy_a_source_waits_if_any_of_its_files_is_unknown(unpacked):
    write_manifest(unpacked)
    replace_the_export(unpacked)
    (unpacked.parent / "notes/private.txt").write_text("A private note.")
    assert waiting(unpacked) == {"v1", "tickets.csv", "notes"}


def test_where_it_was_written_a_replaced_export_is_its_own_and_in_a_copy_it_is_not(unpacked):
    write_manifest(unpacked, created=datetime.now(UTC).isoformat(timespec="seconds"))
    replace_the_export(unpacked)
    assert waiting(shutil.copytree(unpacked, unpacked.with_name("copy"))) == {"v1", "tickets.csv"}
    assert waiting(unpacked) == {"v1"}
