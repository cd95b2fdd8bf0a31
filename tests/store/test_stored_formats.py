"""Projects stored by every release still open, assign and refresh.

Each fixture is a zip from `make_fixture.py`: a project folder, its tables as they were exported then, and a tagger.
"""

import json
import zipfile
from pathlib import Path

import pytest
from planted import corpus, records

import topicflow
from topicflow.store.manifest import FORMAT

pytestmark = pytest.mark.download


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / f"fixtures/format-{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return topicflow.load(tmp_path / "project"), json.loads((tmp_path / "tables.json").read_text("utf-8"))


def test_every_table_is_whole(stored):
    project, tables = stored
    for name, rows in tables.items():
        now = list(project._rows(name).rows)
        assert [{column: row[column] for column in then} for row, then in zip(now, rows, strict=True)] == rows


def test_its_texts_keep_their_topics_through_assign_a_refresh_and_a_refit(stored):
    project, _ = stored
    before = project.table("documents", with_text=True)
    assert project.assign(before[["id", "text"]]).topic.tolist() == before.topic.tolist()
    assert project.refresh(records(corpus(2, seed=8)[0], "later", date="2024-01-11"))["moved"] == 0
    project.refresh(refit=True)
    assert "Food" in set(project.topics.name)
    assert project.rollback(1)["topics"] == 4


def test_settings_that_came_later_behave_as_its_release_did(stored):
    project, _ = stored
    assert project.info["config"]["input"]["rules"] == project._manifest.format
    assert project.refresh([])["changed"] is False


def test_its_tagger_still_tags(stored):
    texts, labels = corpus(2, seed=8)
    tagged = topicflow.tag(stored[0].path.with_name("tagger.safetensors"), texts)
    assert tagged.labels.tolist() == [[label] for label in labels]


def test_the_next_version_has_the_newest_format_and_checksums_of_the_older_files(stored):
    project, _ = stored
    project.edit(rename={int(project.topics.topic[0]): "Renamed"})
    assert json.loads((project.path / "topicflow.json").read_text())["format"] == FORMAT
    (arrays,) = project.path.glob("models/*/arrays.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:-64] + bytes([1] * 64))
    with pytest.raises(topicflow.ProjectError, match="safetensors is damaged"):
        topicflow.load(project.path).assign(["a text"])
