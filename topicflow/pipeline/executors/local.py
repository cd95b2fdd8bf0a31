"""Running per-row stages over shards in this process, and skipping any whose result is already on disk.

The text stages are Python, and use one core. So they run on one part of a large shard while the encoder works on the
part before.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.embed.protocol import Advance
from topicflow.pipeline.corpus import Corpus, with_columns
from topicflow.pipeline.row_stage import RowStage, before_stage, with_result
from topicflow.store.manifest import Shard
from topicflow.support.progress import Progress

# A part takes the encoder a few seconds on a CPU. That fills its batches, and an interrupt does not wait for long.
_PART_CHARACTERS = 250_000


def run_stages(corpus: Corpus, stages: Sequence[RowStage], progress: Progress) -> Corpus:
    """Return the corpus with these stages' results, which replace any earlier ones of theirs and all after them.

    A result's file name is the fingerprint of all that led to it, so a file that exists is a finished stage.
    """
    _run_up_to_encoder(corpus, stages, progress)
    for stage in stages:
        shards = [with_result(shard, stage) for shard in corpus.shards]
        missing = [shard for shard in shards if not corpus.folder.has(shard.stages[stage.name])]
        if missing:
            _run_missing(corpus, stage, missing, progress)
        corpus = replace(corpus, shards=shards)
    return corpus


def _run_up_to_encoder(corpus: Corpus, stages: Sequence[RowStage], progress: Progress) -> None:
    """Run the encoder's stage beside the ones before it, on each large shard that has none of their results."""
    last = next((position for position, stage in enumerate(stages) if stage.uses_encoder), None)
    if not last:
        return
    stages = stages[: last + 1]
    new_shards = []
    for shard in corpus.shards:
        finished = reduce(with_result, stages, shard)
        is_new = not any(corpus.folder.has(finished.stages[stage.name]) for stage in stages)
        if is_new and has_several_parts(shard.characters):
            new_shards.append(finished)
    if not new_shards:
        return

    total = sum(shard.characters for shard in new_shards)
    with progress.stage(stages[-1].title, total) as advance:
        for shard in new_shards:
            results = run_overlapped(corpus.read(before_stage(shard, stages[0])), stages, advance)
            for stage, result in zip(stages, results, strict=True):
                corpus.folder.write_table(shard.stages[stage.name], result)


def _run_missing(corpus: Corpus, stage: RowStage, shards: list[Shard], progress: Progress) -> None:
    """Run one stage on each of these shards, and write its result under the name that the shard gives."""
    total = sum(shard.characters for shard in shards)
    with progress.stage(stage.title, total) as advance:
        for shard in shards:
            table = corpus.read(before_stage(shard, stage))
            corpus.folder.write_table(shard.stages[stage.name], stage.run(table, advance))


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
