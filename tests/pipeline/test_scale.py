"""The fast preset."""

import pytest
from planted import corpus, long_document, records
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow.embed.onnx_backend import OnnxBackend

pytestmark = [pytest.mark.download, pytest.mark.slow]

TEXTS, LABELS = corpus()
LONG = long_document(["cooking", "football", "astronomy"], 40)[0]


def test_the_fast_preset_finds_planted_topics_and_then_needs_no_transformer(tmp_path, monkeypatch):
    project = topicflow.run(records([*TEXTS, LONG]), tmp_path / "project", preset="fast")
    assert adjusted_mutual_info_score(LABELS, project.documents.topic[:-1]) > 0.95
    assert project.segments.query(f"id == 'r{len(TEXTS)}'").topic.nunique() == 3
    monkeypatch.delattr(OnnxBackend, "encode")
    assert project.assign(TEXTS).topic.tolist() == project.documents.topic[:-1].tolist()
    assert project.refresh(records(corpus(2, seed=3)[0], "later"))["added"] == 8
