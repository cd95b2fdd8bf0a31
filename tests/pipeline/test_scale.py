"""The fast preset."""

import pytest
from planted import corpus, long_document, records
from sklearn.metrics import adjusted_mutual_info_score
from tiny_models import save_encoder

import topicflow
from topicflow.embed.onnx_backend import OnnxBackend

pytestmark = [pytest.mark.download, pytest.mark.slow]

TEXTS, LABELS = corpus()
LONG = long_document(["cooking", "football", "astronomy"], 40)[0]


# Distilling the real encoder takes over a minute.
@pytest.mark.parametrize("encoder", ["tiny", pytest.param("auto", marks=pytest.mark.large_model)])
def test_the_fast_preset_finds_planted_topics_and_then_needs_no_transformer(encoder, tmp_path, monkeypatch):
    if encoder == "tiny":
        encoder = tmp_path / "encoder"
        save_encoder(encoder)
    # Random weights blur the subjects too much to show their number.
    topics = "auto" if encoder == "auto" else 4
    project = topicflow.run(
        records([*TEXTS, LONG]), tmp_path / "project", topics=topics, preset="fast", encoder=encoder
    )
    assert adjusted_mutual_info_score(LABELS, project.documents.topic[:-1]) > 0.95
    assert project.segments.query(f"id == 'r{len(TEXTS)}'").topic.nunique() == 3
    monkeypatch.delattr(OnnxBackend, "encode")
    assert project.assign(TEXTS).topic.tolist() == project.documents.topic[:-1].tolist()
    assert project.refresh(records(corpus(2, seed=3)[0], "later"))["added"] == 8
