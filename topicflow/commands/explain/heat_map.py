"""Explanations as an HTML page."""

from collections.abc import Sequence
from pathlib import Path

from topicflow.outputs.report import figures
from topicflow.outputs.report.page import write_page


def write_heat_map(explanations: Sequence[dict], path: Path) -> None:
    """Write a page of explanations: a heat map for each boundary, or shaded words for a topic."""
    heat_maps = [figures.attention(explanation) for explanation in explanations if "attention" in explanation]
    explains_a_topic = bool(explanations) and not heat_maps
    title = "Why this topic?" if explains_a_topic else "Why these boundaries?"
    write_page(path, "explanation.html", title=title, explained=explanations, figures=heat_maps)
