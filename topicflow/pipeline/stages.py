"""The stages that work on one row at a time. Each takes a table and returns new columns for the same rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.pipeline.columns import arrays_of, list_column
from topicflow.segmenters.protocol import Limits, Segmenter, Units
from topicflow.text.analyzer import Analyzer, has_words
from topicflow.text.sentences import pieces

_INTEGERS = pa.list_(pa.int32())


@dataclass(frozen=True)
class Stage:
    """`settings` is all that the result depends on beside the rows, the stage's own version number included."""

    name: str
    title: str
    settings: object
    run: Callable[[pa.Table, Advance], pa.Table]


def text_stage(analyzer: Analyzer) -> Stage:
    def run(table: pa.Table, advance: Advance) -> pa.Table:
        analyses = []
        for text in table["text"].to_pylist():
            analyses.append(analyzer.analyze(text))
            advance(len(text))
        return pa.table(
            {
                "sentence_starts": pa.array([analysis.sentence_starts for analysis in analyses], _INTEGERS),
                "words": pa.array([analysis.words for analysis in analyses], pa.list_(pa.string())),
                "word_starts": pa.array([analysis.offsets for analysis in analyses], _INTEGERS),
            }
        )

    return Stage("text", "Splitting", [1, analyzer.languages, analyzer.spacy_model], run)


def embed_stage(encoder: TokenAwareEncoder) -> Stage:
    """A text that fits the window is one piece. A longer one has a piece for each sentence or given unit."""

    def run(table: pa.Table, advance: Advance) -> pa.Table:
        texts = table["text"].to_pylist()
        tokens = encoder.count_tokens(texts)
        found = zip(table["unit_starts"].to_pylist(), table["sentence_starts"].to_pylist(), strict=True)
        starts = [
            [] if not has_words(text) else [0] if n_tokens <= encoder.window else units or sentences
            for text, n_tokens, (units, sentences) in zip(texts, tokens, found, strict=True)
        ]
        parts = [part for text, offsets in zip(texts, starts, strict=True) for part in pieces(text, offsets)]
        lengths = np.array([len(offsets) for offsets in starts])
        vectors = CachedEncoder(encoder).encode(parts, advance).astype(np.float16)
        return pa.table(
            {
                "piece_starts": pa.array(starts, _INTEGERS),
                "piece_tokens": list_column(encoder.count_tokens(parts).astype(np.int32), lengths),
                "vectors": list_column(vectors, lengths * encoder.dimension),
            }
        )

    return Stage("embed", "Embedding", [1, encoder.identity], run)


def segment_stage(segmenter: Segmenter, limits: Limits, encoder: str) -> Stage:
    def run(table: pa.Table, advance: Advance) -> pa.Table:
        rows = table.select(["text", "speakers", "start_seconds"]).to_pylist()
        nested = (arrays_of(table, name) for name in ("piece_starts", "piece_tokens", "vectors"))
        segment_starts = []
        for row, starts, tokens, vectors in zip(rows, *nested, strict=True):
            boundaries = []
            if len(starts) > 1:
                matrix = vectors.reshape(len(starts), -1).astype(np.float32)
                units = Units(
                    pieces(row["text"], starts), matrix, tokens, row["speakers"], row["start_seconds"], encoder
                )
                boundaries = segmenter.cut(units, limits).boundaries
            # An empty unit at the very end starts nothing.
            segment_starts.append([0, *(int(starts[b]) for b in boundaries if starts[b] < len(row["text"]))])
            advance(len(row["text"]))
        return pa.table({"segment_starts": pa.array(segment_starts, _INTEGERS)})

    return Stage("segment", "Segmenting", [1, segmenter.identity, limits.granularity, limits.min_units], run)


def with_columns(table: pa.Table, added: pa.Table) -> pa.Table:
    return pa.table([*table.columns, *added.columns], names=[*table.column_names, *added.column_names])
