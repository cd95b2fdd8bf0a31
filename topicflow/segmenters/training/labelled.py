"""From the user's documents to training documents: finding their true boundaries, and embedding their units."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.readers.document import Document
from topicflow.readers.labels import listed_paragraphs, true_boundaries
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.training.assembly import Labelled
from topicflow.segmenters.training.headings import sections_by_heading
from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces


def with_known_boundaries(documents: Sequence[Document], analyzer: Analyzer) -> list[Document]:
    """Return the documents that can be trained on, each with `boundaries` in its metadata.

    If any record is labelled, those are the records as given. Otherwise they are the documents that headings divide.
    """
    if any("boundaries" in document.meta for document in documents):
        return list(documents)
    labelled = [_label_by_headings(document, analyzer) for document in documents]
    return [document for document in labelled if document is not None]


def as_one_section(document: Document, analyzer: Analyzer) -> Document:
    """Split a document into units, and label it as having no boundary."""
    starts = document.unit_starts or analyzer.analyze(document.text).sentence_starts
    return replace(document, unit_starts=starts, meta={"boundaries": []})


def embedded(documents: Sequence[Document], encoder: TokenAwareEncoder, advance: Advance) -> list[Labelled]:
    """Embed the units of documents whose boundaries are known, and return them ready for training or scoring."""
    # Bad labels are refused before the slow work.
    boundaries = [true_boundaries(document) for document in documents]
    texts = [pieces(document.text, document.unit_starts or [0]) for document in documents]
    all_texts = [text for document_texts in texts for text in document_texts]
    document_starts = np.cumsum([len(document_texts) for document_texts in texts])[:-1]
    vectors = np.split(CachedEncoder(encoder).encode(all_texts, advance), document_starts)
    tokens = np.split(encoder.count_tokens(all_texts), document_starts)

    labelled = []
    for index, document in enumerate(documents):
        units = Units(
            texts=texts[index],
            vectors=vectors[index],
            tokens=tokens[index],
            speakers=document.speakers,
            start_seconds=document.start_seconds,
            encoder=encoder.space,
            paragraph_starts=paragraphs_of(document),
        )
        labelled.append(Labelled(units, boundaries[index], labels=_section_labels(document)))
    return labelled


def paragraphs_of(document: Document) -> list[int] | None:
    """Return the indices of the units that begin a paragraph, if the record lists them."""
    return listed_paragraphs(document.id, document.meta, document.unit_starts, document.unit_starts or [])


def _section_labels(document: Document) -> list[str] | None:
    """Return the record's `segment_labels` as strings, if it has a list of them."""
    labels = document.meta.get("segment_labels")
    if not isinstance(labels, list):
        return None
    return [str(label or "") for label in labels]


def _label_by_headings(document: Document, analyzer: Analyzer) -> Document | None:
    """Rewrite a document as its sentences, with boundaries where its headings were. None if it has under 2 sections."""
    sections = sections_by_heading(document.text, analyzer)
    if len(sections) < 2:
        return None
    sentences = [sentence for section in sections for sentence in section]
    line_lengths = [len(sentence) + 1 for sentence in sentences]
    starts = list(accumulate(line_lengths[:-1], initial=0))
    boundaries = list(accumulate(len(section) for section in sections[:-1]))
    return replace(document, text="\n".join(sentences), unit_starts=starts, meta={"boundaries": boundaries})
