"""A second `run` throws no project away, and keeps what guards its privacy."""

import shutil

import pytest
from planted import corpus, records, write_jsonl

import topicflow
from topicflow import InputError

TEXTS = corpus(20)[0]
OTHER = corpus(30, ["music", "medicine"], seed=1)[0]
LEXICAL = {"model": "nmf", "topics": 4, "segment": False}
PRIVATE = {"clean.mask": True, "clean.patterns": ["ACME-\\d+"], "report.text": False}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return topicflow.run(records(TEXTS[:60]), tmp_path_factory.mktemp("first") / "out", settings=PRIVATE, **LEXICAL)


@pytest.fixture
def path(first, tmp_path):
    return shutil.copytree(first.path, tmp_path / "project")


@pytest.mark.parametrize("rows", [records(TEXTS[60:], "day"), records(TEXTS[:20]), records(OTHER)])
def test_a_run_that_would_throw_most_rows_away_is_refused(path, rows):
    with pytest.raises(InputError, match=r"throw away \d+ of its 60 rows.*refresh.*--force"):
        topicflow.run(rows, path, **LEXICAL)
    assert topicflow.load(path).info["version"] == 1


def test_force_replaces_the_rows(path, cli, tmp_path):
    day = write_jsonl(tmp_path / "day.jsonl", records(OTHER[:30], "day"))
    assert cli("run", day, "-o", path, "--model", "nmf", "--no-segment", "--topics", 2, "--force").status == 0
    assert len(topicflow.load(path).documents) == 30


@pytest.mark.parametrize("rows", [records([f"{text} Thanks." for text in TEXTS]), TEXTS])
def test_a_corrected_corpus_or_one_with_other_ids_goes_through(path, rows):
    assert len(topicflow.run(rows, path, **LEXICAL).documents) == 80


def test_another_column_of_the_same_file_goes_through(tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"a": a, "b": b} for a, b in zip(TEXTS, OTHER, strict=False)])
    topicflow.run(file, tmp_path / "out", text="a", **LEXICAL)
    project = topicflow.run(file, tmp_path / "out", text="b", **LEXICAL)
    assert project.table("documents", with_text=True).text.tolist() == OTHER


def test_privacy_settings_and_erased_ids_stay_until_they_are_changed(path):
    def privacy(project):
        config = project.info["config"]
        return [config["clean"]["mask"], config["clean"]["patterns"], config["report"]["text"]]

    topicflow.load(path).edit(forget=["r0"])
    project = topicflow.run(records(TEXTS), path, **LEXICAL)
    assert privacy(project) == list(PRIVATE.values())
    assert "r0" not in set(project.documents.id)
    project = topicflow.run(records(TEXTS), path, settings={"report.text": True, "clean.patterns": []}, **LEXICAL)
    assert privacy(project) == [True, [], True]


def test_a_rollback_shows_no_text_that_has_since_been_hidden(path):
    project = topicflow.load(path)
    for text in True, False:
        project.refresh([], settings={"report.text": text})
    project.rollback()
    assert project.info["config"]["report"]["text"] is False
