"""Running per-row stages over shards in this process, and skipping any whose result is already on disk.

The text stages are Python, and use one core. So they run on one part of a large shard while the encoder works on the
part before, and for a large corpus they run in a process on each core.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.embed.devices import usable_cores
from topicflow.embed.protocol import Advance
from topicflow.pipeline.corpus import Corpus, with_columns
from topicflow.pipeline.row_stage import RowStage, before_stage, with_result
from topicflow.store.manifest import Shard
from topicflow.support.progress import Progress

# A part takes the encoder a few seconds on a CPU. That fills its batches, and an interrupt does not wait for long.
_PART_CHARACTERS = 250_000

# A process takes about as long to start as half of this much text takes to clean and split.
_CHARACTERS_PER_PROCESS = 1_500_000

# More would only wait for the encoder, and each takes memory.
_MOST_PROCESSES = 8

# Processes are kept from one shard to the next, and end when they have had no work for this long.
_IDLE_SECONDS = 10


def run_stages(corpus: Corpus, stages: Sequence[RowStage], progress: Progress, cores: int | None = None) -> Corpus:
    """Return the corpus with these stages' results, which replace any earlier ones of theirs and all after them.

    A result's file name is the fingerprint of all that led to it, so a file that exists is a finished stage.
    `cores` is the most that the text stages may use; by default, all.
    """
    _run_up_to_encoder(corpus, stages, progress, cores)
    for stage in stages:
        shards = [with_result(shard, stage) for shard in corpus.shards]
        missing = [shard for shard in shards if not corpus.folder.has(shard.stages[stage.name])]
        if missing:
            _run_missing(corpus, stage, missing, progress)
        corpus = replace(corpus, shards=shards)
    return corpus


def _run_up_to_encoder(corpus: Corpus, stages: Sequence[RowStage], progress: Progress, cores: int | None) -> None:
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
    n_processes = max(1, min(total // _CHARACTERS_PER_PROCESS, cores or usable_cores(), _MOST_PROCESSES))
    with progress.stage(stages[-1].title, total) as advance:
        for shard in new_shards:
            results = run_overlapped(corpus.read(before_stage(shard, stages[0])), stages, advance, n_processes)
            for stage, result in zip(stages, results, strict=True):
                corpus.folder.write_table(shard.stages[stage.name], result)


def _run_missing(corpus: Corpus, stage: RowStage, shards: list[Shard], progress: Progress) -> None:
    """Run one stage on each of these shards, and write its result under the name that the shard gives."""
    total = sum(shard.characters for shard in shards)
    with progress.stage(stage.title, total) as advance:
        for shard in shards:
            table = corpus.read(before_stage(shard, stage))
            corpus.folder.write_table(shard.stages[stage.name], stage.run(table, advance))


def run_overlapped(
    table: pa.Table, stages: Sequence[RowStage], advance: Advance, n_processes: int = 1
) -> list[pa.Table]:
    """Return each stage's result for a table. The last stage runs in a thread of its own, and reports the progress."""
    from joblib import Parallel, delayed

    *text_stages, encoder_stage = stages
    parts = list(_parts(table))
    # With one job, joblib starts no process, and does each part only when it is asked for.
    workers = Parallel(n_processes, backend="loky", return_as="generator", idle_worker_timeout=_IDLE_SECONDS)
    results_by_part = []
    futures: list[Future[pa.Table]] = []
    with ThreadPoolExecutor(1) as pool:
        for part, results in zip(parts, workers(delayed(_run_in_turn)(text_stages, it) for it in parts), strict=True):
            results_by_part.append(results)
            staged = reduce(with_columns, results, part)
            # Staying only one part ahead lets an error or an interrupt end the work soon.
            if futures:
                futures[-1].result()
            # The thread gets the caller's context, so that its notices are collected.
            futures.append(pool.submit(copy_context().run, encoder_stage.run, staged, advance))
    encoded = [future.result() for future in futures]
    return [pa.concat_tables(results).combine_chunks() for results in [*zip(*results_by_part, strict=True), encoded]]


def _run_in_turn(stages: Sequence[RowStage], table: pa.Table) -> list[pa.Table]:
    """Return each stage's result for a table."""
    results = []
    for stage in stages:
        results.append(stage.run(table, lambda characters: None))
        table = with_columns(table, results[-1])
    return results


def has_several_parts(n_characters: int) -> bool:
    """Tell whether this much text gives the stages anything to overlap."""
    return n_characters > 2 * _PART_CHARACTERS


def _parts(table: pa.Table) -> Iterator[pa.Table]:
    """Yield runs of rows that have about `_PART_CHARACTERS` of text each."""
    lengths = pc.utf8_length(table["text"]).to_numpy()
    part_of_row = np.cumsum(lengths) // _PART_CHARACTERS
    _, starts, sizes = np.unique(part_of_row, return_index=True, return_counts=True)
    for start, size in zip(starts, sizes, strict=True):
        # A slice would take the whole table with it to another process.
        yield table.take(np.arange(start, start + size))
