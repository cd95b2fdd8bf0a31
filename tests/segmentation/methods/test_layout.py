"""In a text of one topic, the layout decides where a required cut falls."""

import pytest
from planted import long_document

import topicflow

pytestmark = pytest.mark.download

PARAGRAPHS = [long_document(["music"], 5, seed)[0] for seed in range(5)]


def test_a_heading_draws_the_cut():
    text = "".join(PARAGRAPHS[:2]) + "\n\n## More\n\n" + "".join(PARAGRAPHS[2:])
    _, second = topicflow.segment(text, segments=2)
    assert second["text"].startswith("## More")


def test_a_paragraph_break_draws_the_cut():
    first, second, _ = topicflow.segment("\n\n".join(PARAGRAPHS), segments=3)
    assert first["text"].endswith("\n\n")
    assert second["text"].endswith("\n\n")
