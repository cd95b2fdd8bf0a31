"""Comparing models on one set of embeddings."""

import pytest
from planted import corpus, records

import topicflow

TEXTS, LABELS = corpus()
ROWS = [row | {"subject": label} for row, label in zip(records(TEXTS), LABELS, strict=True)]


@pytest.mark.download
@pytest.mark.slow
def test_compare_embeds_once_and_plots(no_cached_vectors, encoded, tmp_path):
    table = topicflow.compare(ROWS, ["graph", "nmf"], topics=[2, 4], label="subject", plot=tmp_path / "plot.html")
    assert table[["model", "topics"]].values.tolist() == [["graph", 2], ["graph", 4], ["nmf", 2], ["nmf", 4]]
    assert table.ami[1] == 1 > table.ami[0]
    assert table[["quality", "npmi", "seconds"]].notna().all(axis=None)
    assert encoded.count(TEXTS[0]) == 1
    assert "nmf (4)" in (tmp_path / "plot.html").read_text("utf-8")


@pytest.mark.download
def test_models_that_find_the_same_topics_get_the_same_scores():
    table = topicflow.compare(ROWS, ["graph", "nmf", "lda"], topics=4, label="subject")
    assert (table.ami == 1).all()
    scores = table[["quality", "npmi", "c_v", "diversity", "coverage"]]
    assert (scores.max() - scores.min() < 1e-4).all()


@pytest.mark.download
def test_a_model_that_fails_does_not_end_the_others(monkeypatch, tmp_path):
    def crash(*_):
        raise FloatingPointError("overflow")

    monkeypatch.setattr("topicflow.models.graph.GraphModel._fit", crash)
    table = topicflow.compare(ROWS, ["graph", "nmf"], topics=4, plot=tmp_path / "plot.html")
    assert table.error[0] == "FloatingPointError: overflow"
    assert table.quality.notna().tolist() == [False, True]
    with pytest.raises(FloatingPointError):
        topicflow.compare(ROWS, "graph")
