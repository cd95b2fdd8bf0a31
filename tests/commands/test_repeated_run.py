"""A run that repeats the last one does no work, and any change makes it do the work."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from planted import corpus
from tiny_models import save_encoder

import topicflow
from topicflow.commands.run import build
from topicflow.pipeline import repeats

TEXTS = corpus(10)[0]
LEXICAL = {"model": "nmf", "topics": 4, "segment": False}


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    return path


@pytest.fixture
def builds(monkeypatch):
    """A list that grows with each run that goes through the stages."""
    calls = []
    real_build = build.build_project

    def build_project(*arguments):
        calls.append(arguments)
        return real_build(*arguments)

    monkeypatch.setattr(build, "build_project", build_project)
    return calls


def test_a_repeat_keeps_the_results_and_imports_nothing_heavy(source, tmp_path):
    first = topicflow.run(source, tmp_path / "project", **LEXICAL)
    (first.path / "report.html").unlink()
    program = (
        f"import sys, topicflow; topicflow.run({str(source)!r}, {str(first.path)!r}, **{LEXICAL});"
        "print(sorted({'sklearn', 'spacy', 'torch', 'transformers', 'onnxruntime'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
    second = topicflow.load(first.path)
    assert second.info["version"] == 2
    assert second.info["counts"] == first.info["counts"]
    assert (first.path / "report.html").exists()
    for table in "topics", "documents", "scores":
        pd.testing.assert_frame_equal(second.table(table), first.table(table))


def test_each_kind_of_change_is_noticed(source, tmp_path, builds, monkeypatch):
    def is_built(**options):
        builds.clear()
        topicflow.run(source, tmp_path / "project", **LEXICAL | options)
        return bool(builds)

    assert is_built()
    assert not is_built()
    source.write_text(source.read_text().replace("oven", "stove"))
    assert is_built()
    topicflow.load(tmp_path / "project").edit(rename={0: "Mine"})
    assert is_built()
    assert is_built(topics=3)
    monkeypatch.setattr(repeats, "library_versions", lambda: {"topicflow": "99"})
    assert is_built(topics=3)


@pytest.mark.slow
def test_an_encoder_that_changed_in_place_is_noticed(source, tmp_path, builds):
    for seed in 0, 0, 1:
        save_encoder(tmp_path / "encoder", seed=seed)
        topicflow.run(source, tmp_path / "project", encoder=tmp_path / "encoder", settings={"embed.backend": "torch"})
    assert len(builds) == 2


@pytest.mark.download
def test_another_count_reuses_the_vocabulary_and_the_neighbours_and_gives_what_a_fresh_fit_does(
    source, tmp_path, monkeypatch
):
    fresh = topicflow.run(source, tmp_path / "fresh", topics=3)
    topicflow.run(source, tmp_path / "project", topics=4)
    with monkeypatch.context() as patch:
        patch.setattr("topicflow.models.base.build_vocabulary", None)
        patch.setattr("topicflow.models.graph.search_neighbours", None)
        again = topicflow.run(source, tmp_path / "project", topics=3)
    # The topics of the second run keep the ids of the first.
    rows = [sorted(project.model.components_[project.topics.topic.tolist()].tolist()) for project in (again, fresh)]
    assert rows[0] == rows[1]

    stop_word = again.model.vocabulary_.terms[0]
    changed = topicflow.run(source, tmp_path / "project", topics=3, settings={"text.stop_words": [stop_word]})
    assert stop_word not in changed.model.vocabulary_.terms
