"""The stages that work on one row at a time. Each takes a table and returns new columns for the same rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.pipeline.columns import arrays_of, list_column
from topicflow.segmenters import cut_all
from topicflow.segmenters.protocol import Limits, Segmenter, Units
from topicflow.store.folder import MAPPED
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
    suffix: str = ".parquet"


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
        # A whole text has been counted already.
        piece_tokens, in_long = np.repeat(tokens, lengths), np.flatnonzero(np.repeat(lengths > 1, lengths))
        piece_tokens[in_long] = encoder.count_tokens([parts[at] for at in in_long])
        vectors = CachedEncoder(encoder).encode(parts, advance).astype(np.float16)
        return pa.table(
            {
                "piece_starts": pa.array(starts, _INTEGERS),
                "piece_tokens": list_column(piece_tokens.astype(np.int32), lengths),
                "vectors": list_column(vectors, lengths * encoder.dimension),
            }
        )

    return Stage("embed", "Embedding", [1, encoder.identity], run, MAPPED)


def segment_stage(segmenter: Segmenter, limits: Limits, encoder: str) -> Stage:
    def run(table: pa.Table, advance: Advance) -> pa.Table:
        segment_starts, is_long = [[0]] * len(table), pc.list_value_length(table["piece_starts"]).to_numpy() > 1
        advance(sum(map(len, table["text"].filter(~is_long).to_pylist())))
        long = table.filter(is_long)
        rows, starts = long.select(["text", "speakers", "start_seconds"]).to_pylist(), arrays_of(long, "piece_starts")
        documents = [
            Units(
                pieces(row["text"], own.tolist()),
                vectors.reshape(len(own), -1).astype(np.float32),
                *(tokens, row["speakers"], row["start_seconds"], encoder),
            )
            for row, own, tokens, vectors in zip(
                rows, starts, arrays_of(long, "piece_tokens"), arrays_of(long, "vectors"), strict=True
            )
        ]
        places = np.flatnonzero(is_long)
        for at, cuts in cut_all(segmenter, documents, limits):
            offsets, length = starts[at][cuts.boundaries], len(rows[at]["text"])
            # An empty unit at the very end starts nothing.
            segment_starts[places[at]] = [0, *offsets[offsets < length].tolist()]
            advance(length)
        return pa.table({"segment_starts": pa.array(segment_starts, _INTEGERS)})

    return Stage("segment", "Segmenting", [1, segmenter.identity, limits.granularity, limits.min_units], run)


def with_columns(table: pa.Table, added: pa.Table) -> pa.Table:
    return pa.table([*table.columns, *added.columns], names=[*table.column_names, *added.column_names])
