"""Explaining a boundary by the attention that the segmenter paid to the sentences around it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from topicflow.commands.segment.chunker import Chunker
from topicflow.commands.segment.loaded import Loaded
from topicflow.commands.segment.request import Request
from topicflow.config import Config
from topicflow.errors import ConfigError
from topicflow.explain.attention import rollout
from topicflow.readers.document import Document
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.protocol import Limits, Units

# More sentences give more context, and a heat map that is harder to read.
_SENTENCES_EACH_SIDE = 8


def explain_cuts(documents: Sequence[Document], config: Config) -> Iterator[dict[str, Any]]:
    """Segment the documents, and yield an explanation of each cut."""
    loaded = Loaded(config, Request(titles=False), cache=True)
    chunker = Chunker(loaded, [document.text for document in documents])
    segmenter = loaded.method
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
    vectors = segmenter.readable_vectors(units)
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
