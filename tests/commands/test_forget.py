"""An erased document is in no file of the project or the cache, and nothing else changes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from planted import corpus, records, write_jsonl

import topicflow
from topicflow import ConfigError
from topicflow.pipeline.corpus import Corpus

pytestmark = pytest.mark.download


def stored_bytes(*folders):
    """All that some folders hold, with Parquet files unpacked."""
    parts = []
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        if file.suffix == ".parquet":
            parts.append(repr(pq.read_table(file).to_pylist()).encode())
        else:
            parts.append(file.read_bytes())
    return b"".join(parts)


def row_of(project, document_id):
    corpus = Corpus.of_version(project._folder, project._manifest)
    table = pa.concat_tables(map(corpus.read_live, corpus.shards))
    return table.slice(table["id"].to_pylist().index(document_id), 1).to_pylist()[0]


def traces(project, document_id):
    row = row_of(project, document_id)
    return [row["text"].encode(), np.array(row["vectors"], np.float16).tobytes()]


def test_no_edition_of_it_is_left_and_every_version_still_works(cli, project, no_cached_vectors, encoded):
    example = project.topics.examples[0][0]["id"]
    secrets = traces(project, example)
    project.refresh([{"id": example, "text": "Zebulon Quartz simmered the garlic in the oven."}])
    project.edit(rename={0: "Mine"})
    secrets += traces(project, example)
    reply = no_cached_vectors / "replies" / "a.json"
    reply.parent.mkdir()
    reply.write_text(json.dumps({"text": 'Cooking: "zebulon quartz simmered the garlic"'}))
    reply.with_name("b.json").write_text(json.dumps({"text": "Cooking"}))
    places = (project.path, no_cached_vectors / "vectors")
    assert all(secret in stored_bytes(project.path) for secret in secrets)
    assert secrets[-1] in stored_bytes(places[1])
    before = project.documents.query("id != @example").reset_index(drop=True)

    assert "1 removed" in cli("edit", project.path, "--forget", example).out
    everything = stored_bytes(*places)
    assert not any(secret in everything for secret in [*secrets, b"Zebulon"])
    assert [path.name for path in reply.parent.iterdir()] == ["b.json"]
    after = topicflow.load(project.path)
    assert after.documents.equals(before)
    assert after.topics.name[0] == "Mine"
    assert topicflow.check(project.path)["whole"]

    after.rollback(1)
    assert after.topics["size"].sum() == len(after.documents) == 119
    shutil.rmtree(no_cached_vectors / "vectors")
    encoded.clear()
    assert after.refresh([{"id": "next", "text": "The garlic is in the oven."}])["moved"] == 0
    assert not set(encoded) & set(corpus()[0])


def test_no_input_brings_it_back(project, tmp_path):
    source = write_jsonl(tmp_path / "more.jsonl", records(corpus(2, seed=8)[0], "more"))
    project.refresh(source)
    project.edit(forget=["more1", "r3"])
    assert project.refresh()["added"] == 0
    project.rollback(1)
    assert "erased" in " ".join(project.refresh(source)["notices"])
    assert not {"more1", "r3"} & set(project.documents.id)
    assert len(topicflow.run(records(corpus()[0]), project.path).documents) == 119


def test_an_unknown_id_erases_nothing(project):
    files = sorted(project.path.rglob("*"))
    with pytest.raises(ConfigError, match="'nobody', so nothing was erased"):
        project.edit(forget=["r1", "nobody"])
    assert sorted(project.path.rglob("*")) == files
    assert len(topicflow.load(project.path).documents) == 120


def test_a_twin_is_named_and_what_a_repair_kept_is_deleted(project):
    text = row_of(project, "r0")["text"]
    project.refresh([{"id": "twin", "text": text}])
    assert "'twin'" in project.edit(forget="r0")["notices"][0]
    (project.path / "versions/000003/manifest.json").unlink()
    topicflow.check(project.path, repair=True)
    (project.path / "set-aside/mine.txt").write_text("Mine")
    topicflow.load(project.path).edit(forget="twin")
    assert text.encode() not in stored_bytes(project.path)
    assert [path.name for path in (project.path / "set-aside").iterdir()] == ["mine.txt"]


@pytest.mark.slow
def test_a_crash_at_any_step_is_mended_by_repeating_it(project, tmp_path, monkeypatch):
    project.edit(rename={0: "Mine"})
    secrets = traces(project, "r5")
    real_replace = Path.replace
    crashes = []

    def replace(self, target):
        if project.path in self.parents and "shards" not in self.parts:
            crashes.append(shutil.copytree(project.path, tmp_path / f"crash-{len(crashes)}"))
        return real_replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        project.edit(forget="r5")
    for path in crashes:
        assert topicflow.check(path)["whole"]
        topicflow.load(path).edit(forget="r5")
        assert not any(secret in stored_bytes(path) for secret in secrets)


def test_a_pruned_document_leaves_the_reference_texts_too(project):
    project.refresh(records(corpus()[0])[:50], prune=True, force=True, settings={"store.keep_versions": 2})
    project.edit(rename={0: "Mine"})
    assert b"'r100'" in stored_bytes(project.path)
    project.edit(forget="r100")
    assert b"'r100'" not in stored_bytes(project.path)


def test_words_of_its_own_that_the_model_keeps_are_counted(tmp_path):
    rows = [*records(corpus(8)[0]), *records(["Zebulon likes garlic.", "Zebulon has an oven."], "z")]
    project = topicflow.run(rows, tmp_path / "project", model="nmf", topics=4, segment=False)
    assert project.edit(forget="z0")["notices"] == []
    assert project.edit(forget="z1")["notices"][0].startswith("1 word(s) that no other document has")


def test_a_name_that_quotes_only_the_erased_document_is_replaced(project):
    project.refresh([{"id": "z", "text": "Zebulon Quartz simmered the garlic."}])
    manifest = project._folder.current()
    for topic_id, name in enumerate(["Zebulon Quartz simmered", "The garlic"]):
        manifest.topics[topic_id] = manifest.topics[topic_id].model_copy(update={"name": name})
    project._folder.versions.write(manifest)
    project.edit(merge=[[2, 3]])
    assert [change["topic"] for change in project.edit(forget="z")["changes"]] == [0]
    assert b"Zebulon" not in stored_bytes(project.path)
    assert project.topics.name[1] == "The garlic"
    assert project.topics.name[0].lower().startswith(project.topics.keywords[0][0].lower())
