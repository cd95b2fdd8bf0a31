"""The segment stage: the places where a long document's topic changes."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from topicflow.config import SegmentSettings
from topicflow.embed.protocol import Advance
from topicflow.pipeline.corpus import INTEGER_LISTS, arrays_of, clean_texts, list_lengths, take_rows
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.rows import count_characters
from topicflow.readers.labels import listed_paragraphs
from topicflow.readers.recordings.frames import Frames
from topicflow.segmentation.methods import cut_all
from topicflow.segmentation.methods.pairs import PairSegmenter
from topicflow.segmentation.methods.protocol import Limits, Segmenter, Units

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 1


def segment(segmenter: Segmenter, options: SegmentSettings, space: str) -> RowStage:
    """Build the stage that adds `segment_starts` to each row. `space` names the encoder that the vectors came from."""
    limits = Limits(min_units=options.min_sentences, granularity=options.granularity)
    settings = [_VERSION, segmenter.identity, limits.granularity, limits.min_units]
    run = partial(_segment_rows, segmenter, limits, space)
    uses_torch = isinstance(segmenter, PairSegmenter)
    return RowStage("segment", "Segmenting", settings, run, suits_processes=not uses_torch)


def _segment_rows(segmenter: Segmenter, limits: Limits, space: str, table: pa.Table, advance: Advance) -> pa.Table:
    """Cut the rows that were embedded in several pieces. Each of the others is one segment."""
    segment_starts = [[0]] * len(table)
    is_long = list_lengths(table, "piece_starts") > 1
    advance(count_characters(table.select(["text"]).filter(~is_long)))

    long_rows = np.flatnonzero(is_long)
    long_table = take_rows(table, long_rows)
    text_lengths = [len(text) for text in long_table["text"].to_pylist()]
    piece_starts = arrays_of(long_table, "piece_starts")
    for position, cuts in cut_all(segmenter, _as_units(long_table, space), limits):
        offsets = piece_starts[position][cuts.boundaries]
        # An empty unit at the very end starts nothing.
        offsets = offsets[offsets < text_lengths[position]]
        segment_starts[long_rows[position]] = [0, *offsets.tolist()]
        advance(text_lengths[position])
    return pa.table({"segment_starts": pa.array(segment_starts, INTEGER_LISTS)})


def _as_units(table: pa.Table, space: str) -> list[Units]:
    """Return each row as a segmenter takes it."""
    piece_starts = arrays_of(table, "piece_starts")
    piece_tokens = arrays_of(table, "piece_tokens")
    vectors = arrays_of(table, "vectors")
    whole_texts = clean_texts(table)
    stored_frames = table["frames"].to_pylist() if "frames" in table.column_names else [None] * len(table)
    documents = []
    for number, row in enumerate(table.select(["id", "meta", "unit_starts", "speakers", "start_seconds"]).to_pylist()):
        starts = piece_starts[number].tolist()
        texts = whole_texts[number].pieces(starts)
        unit_vectors = vectors[number].reshape(len(texts), -1).astype(np.float32)
        paragraphs = listed_paragraphs(row["id"], json.loads(row["meta"]), row["unit_starts"], starts)
        stored = stored_frames[number]
        frames = Frames.from_bytes(stored) if stored else None
        units = Units(texts, unit_vectors, piece_tokens[number], row["speakers"], row["start_seconds"], space)
        documents.append(replace(units, paragraph_starts=paragraphs, frames=frames))
    return documents
