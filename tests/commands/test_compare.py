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
