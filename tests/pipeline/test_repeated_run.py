"""A run that repeats the last one does no work, and any change makes it do the work."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from planted import corpus
from tiny_models import save_encoder

import topicflow
from topicflow.pipeline import run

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
    real_build = run._run_stages

    def run_stages(*arguments):
        calls.append(arguments)
        return real_build(*arguments)

    monkeypatch.setattr(run, "_run_stages", run_stages)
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
    monkeypatch.setattr(run, "library_versions", lambda: {"topicflow": "99"})
    assert is_built(topics=3)


@pytest.mark.slow
def test_an_encoder_that_changed_in_place_is_noticed(source, tmp_path, builds):
    for seed in 0, 0, 1:
        save_encoder(tmp_path / "encoder", seed=seed)
        topicflow.run(source, tmp_path / "project", encoder=tmp_path / "encoder", settings={"embed.backend": "torch"})
    assert len(builds) == 2
