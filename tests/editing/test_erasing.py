"""An erased document is in no file of the project or the cache, and nothing else changes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from planted import corpus, records, write_jsonl
from safetensors.numpy import load_file
from scripted import sensibly

import topicflow
from topicflow import ConfigError
from topicflow.pipeline.corpus import Corpus
from topicflow.support.files import text_key

LEXICAL = {"model": "nmf", "topics": 4, "segment": False}
ORDINARY = records(corpus(15)[0])
# Their name, town and "purple anvil" are their own. Each word of that phrase is in `APART` too.
PRIVATE = records([f"Zorblatt from Quuxford has a purple anvil. {text}" for text in corpus(6, ["cooking"], 5)[0]], "z")
APART = records(["The purple garlic is in the oven.", "An anvil is in the kitchen with the soup."], "a")
OWN_WORDS = [b"zorblatt", b"quuxford", b"purple anvil"]


def stored_bytes(*folders):
    """All that some folders hold, with Parquet files unpacked."""
    parts = []
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        if file.suffix == ".parquet":
            parts.append(repr(pq.read_table(file).to_pylist()).encode())
        else:
            parts.append(file.read_bytes())
    return b"".join(parts)


def own_words_in(*folders):
    everything = stored_bytes(*folders).lower()
    return [words for words in OWN_WORDS if words in everything]


def stored_texts(project):
    return project.table("documents", with_text=True)["text"].tolist()


def assert_whole(project):
    """`check` passes, and each stored row has the result that its text would get today."""
    assert topicflow.check(project.path)["whole"]
    documents = project.documents
    assigned = project.assign(stored_texts(project))
    assert assigned.topic.tolist() == documents.topic.tolist()
    assert assigned.score.tolist() == pytest.approx(documents.score.tolist(), abs=1e-3)


@pytest.fixture(scope="module")
def lexical(tmp_path_factory):
    return topicflow.run([*ORDINARY, *APART, *PRIVATE], tmp_path_factory.mktemp("lexical") / "project", **LEXICAL)


@pytest.fixture
def private(lexical, tmp_path):
    """A lexical project with the `PRIVATE` rows, which a test may change."""
    return topicflow.load(shutil.copytree(lexical.path, tmp_path / "private"))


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
@pytest.mark.parametrize("how", ["forget", "prune"])
def test_a_crash_at_any_step_is_mended_by_repeating_it(private, tmp_path, monkeypatch, how):
    def erase(project):
        if how == "forget":
            project.edit(forget=[row["id"] for row in PRIVATE])
        else:
            project.refresh([*ORDINARY, *APART], prune=True)

    private.edit(rename={0: "Mine"})
    real_replace = Path.replace
    crashes = []

    def replace(self, target):
        if private.path in self.parents and not {"shards", "tables"} & set(self.parts):
            crashes.append(shutil.copytree(private.path, tmp_path / f"crash-{len(crashes)}"))
        return real_replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        erase(private)
    # The last is of a kill between the last manifest and the sweep.
    crashes.append(shutil.copytree(crashes[-1], tmp_path / "crash-last"))
    shutil.copytree(private.path, crashes[-1], dirs_exist_ok=True)
    for path in crashes:
        assert topicflow.check(path)["whole"]
        erase(topicflow.load(path))
        assert own_words_in(path) == [], path
        assert topicflow.check(path)["whole"]


def test_words_of_their_own_go_with_the_last_document_that_has_them(private):
    assert own_words_in(private.path) == OWN_WORDS
    assert "purple anvil" in private.model.vocabulary_.terms
    private.edit(rename={number: f"Mine {number}" for number in range(4)})
    before = private.documents[["id", "topic", "score"]][: -len(PRIVATE)]
    for row in PRIVATE:
        assert "zorblatt" in private.model.vocabulary_.terms
        private.edit(forget=row["id"])
    assert own_words_in(private.path) == []
    assert private.documents[["id", "topic", "score"]].equals(before)
    assert_whole(private)

    private.rollback(1)
    private.edit(merge=[[0, 1]])
    terms = [*private.topics.keywords.explode(), *np.concatenate(private.model.top_terms(500))]
    assert {"purple", "anvil"} <= set(terms)
    assert not any("erased" in term for term in terms)
    assert_whole(private)


def test_pruning_erases_too_but_a_row_may_come_back(private, tmp_path):
    extra = [{"id": "x", "text": "The garlic soup.", "sender": "Zorblatt"}]
    source = write_jsonl(tmp_path / "all.jsonl", [*ORDINARY, *APART, *PRIVATE, *extra])
    private.refresh(source)
    assigned = private._manifest.shards[0].stages["assign"].split(".")[0]
    assert private.refresh([*ORDINARY, *APART], prune=True)["removed"] == 7
    assert own_words_in(private.path) == []
    assert b"'z0'" not in stored_bytes(private.path)
    assert_whole(private)
    private.refresh([{"id": "next", "text": "The oven."}])
    assert private._manifest.shards[0].stages["assign"].startswith(assigned), "The stored rows were assigned again."

    assert private.rollback(2)["documents"] == len(ORDINARY) + len(APART)
    assert private.refresh()["added"] == 7
    assert_whole(private)


def test_a_pruned_file_leaves_its_name_in_no_notice_or_log(private, tmp_path):
    letters = tmp_path / "letters"
    letters.mkdir()
    (letters / "other.txt").write_text("The garlic is in the soup.")
    (letters / "ann-blaxter.txt").write_bytes("La crème brûlée a été très appréciée à Noël.".encode("cp1252"))
    assert "ann-blaxter" in " ".join(private.refresh(letters)["notices"])
    private.refresh([letters / "other.txt", write_jsonl(tmp_path / "rest.jsonl", ORDINARY)], prune=True)
    assert b"blaxter" not in stored_bytes(private.path)


def test_a_name_of_the_users_stays_and_is_pointed_out(private):
    private.edit(rename={0: "Zorblatt's recipes"})
    assert "[0]" in private.edit(forget=[row["id"] for row in PRIVATE])["notices"][0]
    assert private.topics.name[0] == "Zorblatt's recipes"


def test_their_boilerplate_and_their_flood_go(tmp_path):
    signed = records([f"{text}\n\nSent by Zorblatt on a purple anvil." for text in corpus(4, seed=3)[0]], "s")
    flood = records([f"Quuxford server alarm number {number} was raised." for number in range(30)], "f")
    project = topicflow.run([*ORDINARY, *signed, *flood], tmp_path / "junk", **LEXICAL | {"topics": 5})
    assert project._manifest.resolved.boilerplate
    assert any(name.startswith("Quuxford server alarm") for name in project.topics.name)
    project.edit(forget=[row["id"] for row in [*signed, *flood]])
    assert own_words_in(project.path) == []
    assert project.refresh([{"id": "next", "text": "The oven."}])["moved"] == 0
    assert_whole(project)


@pytest.mark.download
def test_a_group_with_no_row_left_loses_its_name(tmp_path):
    texts, subjects = corpus(8)
    rows = [row | {"team": it.replace("cooking", "Zorblatt")} for row, it in zip(records(texts), subjects, strict=True)]
    project = topicflow.run(rows, tmp_path / "groups", from_column="team")
    project.refresh([row for row in rows if row["team"] != "Zorblatt"], prune=True)
    assert own_words_in(project.path) == []
    assert {"football", "astronomy", "banking"} < set(project.topics.name)


@pytest.mark.download
def test_what_a_language_model_wrote_and_labelled_goes(server, cache, tmp_path):
    server.script = lambda body: json.loads(json.dumps(sensibly(body)).replace("Cooking", "Zorblatt cooking"))
    settings = {"llm": server.settings}
    project = topicflow.run([*ORDINARY, *PRIVATE], tmp_path / "gpt", model="topicgpt", settings=settings)
    assert "Zorblatt cooking" in set(project.topics.name)
    n_vectors = project._predictor.topics.model.labelled_vectors_.any(axis=1).sum()
    project.edit(forget=[row["id"] for row in PRIVATE])
    assert own_words_in(project.path, cache / "replies") == []
    assert project._predictor.topics.model.labelled_vectors_.any(axis=1).sum() == n_vectors - len(PRIVATE)
    assert text_key(PRIVATE[0]["text"]).hex().encode() not in stored_bytes(project.path)
    assert_whole(project)


def test_the_cache_loses_their_keywords_and_wordings_that_have_expired(project, no_cached_vectors, encoded):
    project.refresh(PRIVATE, refit=True, settings={"store.keep_versions": 2})
    project.refresh([{"id": "z0", "text": "The garlic is in the oven."}])
    project.edit(rename={0: "Mine"})
    keys = [text_key(text) for text in encoded if "zorblatt" in text.lower()]
    assert len(set(keys)) > len(PRIVATE)
    project.edit(forget=[row["id"] for row in PRIVATE])
    cached = stored_bytes(no_cached_vectors / "vectors")
    assert not any(key in cached for key in keys)
    assert text_key("The garlic is in the oven.") not in cached
    assert own_words_in(project.path) == []


def stored_centroids(project):
    """The subtopics' centroids, and those of the novelty test, in the project's only model file."""
    (file,) = project.path.glob("models/*/arrays.safetensors")
    arrays = load_file(file)
    return np.hstack([arrays["hierarchy_.subtopic_vectors"], arrays["familiarity_.centres"]])


@pytest.mark.parametrize("fixture", ["private", pytest.param("project", marks=pytest.mark.download)])
def test_a_topics_centroids_go_with_its_last_document(request, fixture):
    project = request.getfixturevalue(fixture)
    documents = project.documents
    is_erased = documents.topic == documents.topic[1]
    last, *others = documents.id[is_erased]
    before = stored_centroids(project)
    project.forget(others)
    assert np.array_equal(stored_centroids(project), before)

    project.forget(last)
    is_theirs = np.isin(np.arange(len(before)), documents.subtopic[is_erased])
    assert not stored_centroids(project)[is_theirs].any()
    assert np.array_equal(stored_centroids(project)[~is_theirs], before[~is_theirs])
    assigned = project.assign(stored_texts(project))
    columns = ["topic", "subtopic", "confident"]
    assert assigned[columns].to_numpy().tolist() == documents[~is_erased][columns].to_numpy().tolist()
    assert_whole(project)


def test_a_topic_that_pruning_empties_keeps_its_centroids(private):
    before = stored_centroids(private)
    topic_of = private.documents.set_index("id").topic
    private.refresh([row for row in ORDINARY if topic_of[row["id"]] != topic_of["r1"]], prune=True, force=True)
    assert np.array_equal(stored_centroids(private), before)


def test_documents_that_followed_an_erased_move_stay(project):
    taught = records([f"The garlic, the oven and the {word}." for word in ("flour", "soup", "sauce", "dough")], "t")
    project.refresh(taught)
    topic_of = project.documents.set_index("id").topic
    project.edit(move={"t0": int(topic_of["r1"])}, learn=True)
    before = project.documents.set_index("id").topic.drop("t0")
    assert not before.equals(topic_of.drop("t0"))
    project.edit(forget="t0")
    assert project.documents.set_index("id").topic.equals(before)
    assert b"'t0'" not in stored_bytes(project.path)
    assert_whole(project)


def test_a_move_passes_to_the_same_text_under_a_new_id(private):
    target = int(private.documents.topic[1])
    private.edit(move={"r0": target})
    private.refresh(records(corpus(15)[0], "new"), prune=True, force=True)
    private.refresh([{"id": "next", "text": "The oven."}])
    assert private.documents.set_index("id").topic["new0"] == target


def test_a_window_that_has_left_the_fitted_texts_behind_still_finds_new_subjects(project):
    window = records(corpus()[0])
    for night in range(1, 4):
        window = [*window[40:], *records(corpus(10, seed=night)[0], f"night{night}-")]
        assert project.refresh(window, prune=True)["topics"] == 4
    assert b"'r0'" not in stored_bytes(project.path)
    assert project.refresh([*window, *records(corpus(40, ["music"])[0], "music")], prune=True)["topics"] == 5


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
