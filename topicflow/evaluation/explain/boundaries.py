"""`explain boundaries`: the segmenter's attention between the sentences around each cut, and its heat map."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.evaluation.explain.rollout import rollout
from topicflow.readers.document import Document
from topicflow.report import figures
from topicflow.report.page import write_page
from topicflow.segmentation.chunker import Chunker
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.features import gap_features
from topicflow.segmentation.methods.protocol import Limits, Units
from topicflow.segmentation.request import Request
from topicflow.segmentation.resources import Resources
from topicflow.segmentation.segment import as_records

# More sentences give more context, and a heat map that is harder to read.
_SENTENCES_EACH_SIDE = 8


def explain_boundaries(
    data: Any,
    /,
    *,
    output: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """Segment text with the `attention` method, and return the attention between the sentences around each cut.

    Args:
        data: What to split, as for `segment`.
        output: An HTML file to draw the attention in, as heat maps.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override the other arguments.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One record for each cut, with the document's `id`, the `boundary`, its `confidence`, the `sentences` around
        it, and their `attention` as nested lists of shape (sentences, sentences).
    """
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    from topicflow.readers.finding import as_paths
    from topicflow.readers.sources import read_documents
    from topicflow.report.page import check_page_path

    if output:
        check_page_path(Path(output).expanduser(), as_paths(data) or [])
    documents = list(read_documents(as_records(data), resolved.input))
    explanations = list(_explain_cuts(documents, resolved))
    if output:
        write_heat_map(explanations, Path(output).expanduser())
    return explanations


def _explain_cuts(documents: Sequence[Document], config: Config) -> Iterator[dict[str, Any]]:
    """Segment the documents, and yield an explanation of each cut."""
    resources = Resources(config, Request(titles=False), cache=True)
    chunker = Chunker(resources, [document.text for document in documents])
    segmenter = resources.method
    if not isinstance(segmenter, AttentionSegmenter):
        raise ConfigError(f"Method {config.segment.method} has no attention to show. Use the method attention.")
    for document in documents:
        units = chunker.units_of(document)
        if len(units) > 1:
            yield from _explain_document(document.id, units, segmenter, chunker.limits)


def _explain_document(
    document_id: str, units: Units, segmenter: AttentionSegmenter, limits: Limits
) -> Iterator[dict[str, Any]]:
    """Cut one document, and yield for each cut the sentences around it and the attention between them."""
    cuts = segmenter.cut(units, limits)
    features = gap_features(units)
    vectors = segmenter.network.readable_vectors(units)
    for boundary, confidence in zip(cuts.boundaries, cuts.confidences, strict=True):
        start = max(0, boundary - _SENTENCES_EACH_SIDE)
        end = min(len(units), boundary + _SENTENCES_EACH_SIDE)
        # The network reads a margin on either side, so its matrices may begin before `start`.
        first_unit_read, layers = segmenter.network.attention(features, vectors, start, end)
        attention = _attention_within(layers, slice(start - first_unit_read, end - first_unit_read))
        # A sentence's weight is the attention that it gets from the first sentence after the cut.
        weights = attention[boundary - start].tolist()
        sentences = [
            {"index": index, "text": " ".join(units.texts[index].split()), "weight": weight}
            for index, weight in enumerate(weights, start)
        ]
        yield {
            "id": document_id,
            "boundary": boundary,
            "confidence": round(confidence, 3),
            "sentences": sentences,
            "attention": attention.tolist(),
        }


def _attention_within(layers: np.ndarray, window: slice) -> np.ndarray:
    """Roll attention of shape (layers, units, units) out through the layers, and keep the window's square of it."""
    attention = rollout(layers)[window, window]
    # A sentence's attention to itself is mostly the residual path, and would drown the rest.
    off_diagonal = 1 - np.eye(len(attention))
    return np.round(attention * off_diagonal, 4)


def write_heat_map(explanations: Sequence[dict], path: Path) -> None:
    """Write a page of explanations: a heat map for each boundary, or shaded words for a topic."""
    heat_maps = [figures.attention(explanation) for explanation in explanations if "attention" in explanation]
    explains_a_topic = bool(explanations) and not heat_maps
    title = "Why this topic?" if explains_a_topic else "Why these boundaries?"
    write_page(path, "explanation.html", title=title, explained=explanations, figures=heat_maps)
