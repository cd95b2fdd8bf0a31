"""Turning a document's chunks into what `segment` returns."""

from typing import Any

from topicflow.chunking.plan import Chunk, Plan
from topicflow.outputs.speech import speech_in
from topicflow.readers.document import Document


def document_result(plan: Plan, chunks: list[Chunk]) -> dict[str, Any]:
    """Return a document's `id`, its `boundaries` as indices of units, and its `segments`, which are yet untitled."""
    document = plan.document
    # A cut inside a given unit has no index, so it shows in `segments` alone.
    unit_at_offset = {start: index for index, start in enumerate(document.unit_starts or plan.starts)}
    return {
        "id": document.id,
        "boundaries": [unit_at_offset[chunk.start] for chunk in chunks[1:] if chunk.start in unit_at_offset],
        "segments": [_segment(document, chunk) for chunk in chunks],
    }


def _segment(document: Document, chunk: Chunk) -> dict[str, Any]:
    segment = {
        "start": chunk.start,
        "end": chunk.end,
        "text": document.text[chunk.start : chunk.end],
        "confidence": None if chunk.confidence is None else round(chunk.confidence, 3),
        "title": "",
        "summary": "",
        "keywords": [],
        "headings": chunk.headings,
        "context": chunk.context,
    }
    if chunk.level is not None:
        segment["level"] = chunk.level
    return segment | speech_in(vars(document), chunk.start, chunk.end)
