"""Running the text stages on one part of a shard while the encoder works on the part before.

The text stages are Python, and use one core. Run by themselves, they would leave the others idle.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.embed.protocol import Advance
from topicflow.pipeline.columns import with_columns
from topicflow.pipeline.row_stage import RowStage

# A part takes the encoder a few seconds on a CPU. That fills its batches, and an interrupt does not wait for long.
_PART_CHARACTERS = 250_000


def run_overlapped(table: pa.Table, stages: Sequence[RowStage], advance: Advance) -> list[pa.Table]:
    """Return each stage's result for a table. The last stage runs in a thread of its own, and reports the progress."""
    *text_stages, encoder_stage = stages
    parts_by_stage: list[list[pa.Table]] = [[] for _ in text_stages]
    futures: list[Future[pa.Table]] = []
    with ThreadPoolExecutor(1) as pool:
        for part in _parts(table):
            for stage, results in zip(text_stages, parts_by_stage, strict=True):
                results.append(stage.run(part, lambda characters: None))
                part = with_columns(part, results[-1])
            # Staying only one part ahead lets an error or an interrupt end the work soon.
            if futures:
                futures[-1].result()
            # The thread gets the caller's context, so that its notices are collected.
            futures.append(pool.submit(copy_context().run, encoder_stage.run, part, advance))
    encoded = [future.result() for future in futures]
    return [pa.concat_tables(parts).combine_chunks() for parts in [*parts_by_stage, encoded]]


def has_several_parts(n_characters: int) -> bool:
    """Tell whether this much text gives the stages anything to overlap."""
    return n_characters > 2 * _PART_CHARACTERS


def _parts(table: pa.Table) -> Iterator[pa.Table]:
    """Yield runs of rows that have about `_PART_CHARACTERS` of text each."""
    lengths = pc.utf8_length(table["text"]).to_numpy()
    part_of_row = np.cumsum(lengths) // _PART_CHARACTERS
    _, starts, sizes = np.unique(part_of_row, return_index=True, return_counts=True)
    for start, size in zip(starts, sizes, strict=True):
        yield table.slice(start, size)
