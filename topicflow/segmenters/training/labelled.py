"""Documents whose boundaries are known, with their units embedded."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.readers.document import Document
from topicflow.readers.labels import true_boundaries
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.training.assembly import Labelled
from topicflow.segmenters.training.headings import sections_by_heading
from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces


def with_known_boundaries(documents: Sequence[Document], analyzer: Analyzer) -> list[Document]:
    """The labelled records, or else the documents that have headings. Empty if there are neither."""
    if any("boundaries" in document.meta for document in documents):
        return list(documents)
    return [labelled for document in documents if (labelled := _by_headings(document, analyzer))]


def as_one_section(document: Document, analyzer: Analyzer) -> Document:
    starts = document.unit_starts or analyzer.analyze(document.text).sentence_starts
    return replace(document, unit_starts=starts, meta={"boundaries": []})


def embedded(documents: Sequence[Document], encoder: TokenAwareEncoder, advance: Advance) -> list[Labelled]:
    all_boundaries = [true_boundaries(document) for document in documents]
    all_texts = [pieces(document.text, document.unit_starts or [0]) for document in documents]
    flat, ends = [text for texts in all_texts for text in texts], np.cumsum([len(texts) for texts in all_texts])[:-1]
    vectors, tokens = (
        np.split(CachedEncoder(encoder).encode(flat, advance), ends),
        np.split(encoder.count_tokens(flat), ends),
    )
    return [
        Labelled(
            Units(texts, own, counts, document.speakers, document.start_seconds, encoder.space),
            cuts,
            labels=_labels(document),
        )
        for document, cuts, texts, own, counts in zip(
            documents, all_boundaries, all_texts, vectors, tokens, strict=True
        )
    ]


def _labels(document: Document) -> list[str] | None:
    labels = document.meta.get("segment_labels")
    return [str(label or "") for label in labels] if isinstance(labels, list) else None


def _by_headings(document: Document, analyzer: Analyzer) -> Document | None:
    sections = sections_by_heading(document.text, analyzer)
    if len(sections) < 2:
        return None
    units = [sentence for section in sections for sentence in section]
    starts = list(accumulate((len(unit) + 1 for unit in units[:-1]), initial=0))
    boundaries = list(accumulate(map(len, sections[:-1])))
    return replace(document, text="\n".join(units), unit_starts=starts, meta={"boundaries": boundaries})
