"""Turning a document's cuts into what `segment` returns: segments with exact offsets, titles and keywords."""

from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import Any

from topicflow.describe.segment_keywords import describe_segments
from topicflow.outputs.speech import speech_in
from topicflow.readers.document import Document
from topicflow.segmenters.protocol import Cuts, Units
from topicflow.text.analyzer import Analysis


def document_result(
    document: Document, analysis: Analysis, units: Units, cuts: Cuts, languages: list[str]
) -> dict[str, Any]:
    """Return a document's `id`, its `boundaries` as indices of units, and its `segments`."""
    unit_starts = list(accumulate((len(text) for text in units.texts), initial=0))
    cut_offsets = [unit_starts[boundary] for boundary in cuts.boundaries]
    # A cut inside a given unit has no index, so it shows in `segments` alone.
    unit_at_offset = {start: index for index, start in enumerate(document.unit_starts or unit_starts)}
    segments = _segments(document, analysis, cut_offsets, cuts.confidences, languages)
    if cuts.levels is not None:
        for segment, level in zip(segments, [1, *cuts.levels], strict=False):
            segment["level"] = level
    return {
        "id": document.id,
        "boundaries": [unit_at_offset[offset] for offset in cut_offsets if offset in unit_at_offset],
        "segments": segments,
    }


def _segments(
    document: Document, analysis: Analysis, cut_offsets: list[int], cut_confidences: list[float], languages: list[str]
) -> list[dict[str, Any]]:
    """Describe the stretches of text between the cuts. An empty document has none."""
    if not document.text:
        return []
    spans = list(pairwise([0, *cut_offsets, len(document.text)]))
    words_by_segment = [words_between(analysis, start, end) for start, end in spans]
    descriptions = describe_segments(words_by_segment, languages)
    # A segment's confidence is that of the cut before it, and the first has no such cut.
    confidences: list[float | None] = [None]
    confidences.extend(round(confidence, 3) for confidence in cut_confidences)

    segments = []
    for (start, end), confidence, (title, keywords) in zip(spans, confidences, descriptions, strict=True):
        segment = {
            "start": start,
            "end": end,
            "text": document.text[start:end],
            "confidence": confidence,
            "title": title,
            "summary": "",
            "keywords": keywords,
        }
        segments.append(segment | speech_in(vars(document), start, end))
    return segments


def words_between(analysis: Analysis, start: int, end: int) -> list[str]:
    """Return the words that begin between two character offsets."""
    first_word = bisect_left(analysis.offsets, start)
    end_word = bisect_left(analysis.offsets, end)
    return analysis.words[first_word:end_word]
