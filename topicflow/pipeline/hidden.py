"""The column of hidden spans that the clean stage writes, and reading a shard's texts through it."""

import pyarrow as pa

from topicflow.cleaning.spans import CleanText, Span
from topicflow.text.analyzer import Analysis

SPAN_LISTS = pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "kind": pa.string(), "stand_in": pa.string()}))


def clean_texts(table: pa.Table) -> list[CleanText]:
    """Return each row's text as the models read it. In a project that is not cleaned, that is the stored text."""
    texts = table["text"].to_pylist()
    if "hidden" not in table.column_names:
        return [CleanText(text) for text in texts]
    cleaned = []
    for text, spans in zip(texts, table["hidden"].to_pylist(), strict=True):
        cleaned.append(CleanText(text, [Span(**span) for span in spans]))
    return cleaned


def with_stored_offsets(analysis: Analysis, text: CleanText) -> Analysis:
    """Move the analysis of a clean text onto the stored one. A hidden span goes with the sentence before it."""
    sentence_starts = [0, *text.stored_offsets(analysis.sentence_starts[1:])]
    return Analysis(sentence_starts, analysis.words, text.stored_offsets(analysis.offsets))
