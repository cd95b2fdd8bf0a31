"""Running per-row stages over shards on this machine, and skipping any whose result is already on disk.

The text stages are Python, and use one core. So they run on one part of a large shard while the encoder works on the
part before. For a large corpus, they and the segmenter run in a process on each core.
"""

from collections.abc import Iterable, Iterator, Sequence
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

# While GPUs work on one part, another is tokenised or stored. An encoder on a CPU leaves no core for that.
_PARTS_AT_ONCE_ON_GPUS = 2

# A process takes about as long to start as half of this much text takes to clean and split.
_CHARACTERS_PER_PROCESS = 1_500_000

# More would only wait for the encoder, and each takes memory.
_MOST_PROCESSES = 8

# Processes are kept from one shard to the next, and end when they have had no work for this long.
_IDLE_SECONDS = 10


def run_stages(corpus: Corpus, stages: Sequence[RowStage], progress: Progress, cores: int | None = None) -> Corpus:
    """Return the corpus with these stages' results, which replace any earlier ones of theirs and all after them.

    A result's file name is the fingerprint of all that led to it, so a file that exists is a finished stage.
    `cores` is the most that worker processes may use; by default, all.
    """
    _run_up_to_encoder(corpus, stages, progress, cores)
    for stage in stages:
        shards = [with_result(shard, stage) for shard in corpus.shards]
        missing = [shard for shard in shards if not corpus.folder.has(shard.stages[stage.name])]
        if missing:
            _run_missing(corpus, stage, missing, progress, cores)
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
    n_processes = _count_processes(stages[:-1], total, cores)
    with progress.stage(stages[-1].title, total) as advance:
        for shard in new_shards:
            results = run_overlapped(corpus.read(before_stage(shard, stages[0])), stages, advance, n_processes)
            for stage, result in zip(stages, results, strict=True):
                corpus.folder.write_table(shard.stages[stage.name], result)


def _run_missing(corpus: Corpus, stage: RowStage, shards: list[Shard], progress: Progress, cores: int | None) -> None:
    """Run one stage on each of these shards, and write its result under the name that the shard gives."""
    total = sum(shard.characters for shard in shards)
    n_processes = _count_processes([stage], total, cores)
    with progress.stage(stage.title, total) as advance:
        for shard in shards:
            table = corpus.read(before_stage(shard, stage))
            if n_processes == 1:
                result = stage.run(table, advance)
            else:
                # Parts are few, since the segmenter is quicker with many documents at a time.
                parts = _parts(table, shard.characters // n_processes + 1)
                result = _joined(results[0] for results in _run_on_parts([stage], parts, n_processes))
                advance(shard.characters)
            corpus.folder.write_table(shard.stages[stage.name], result)


def _count_processes(stages: Sequence[RowStage], n_characters: int, cores: int | None) -> int:
    """Return how many processes to run these stages in. With 1, they run in this one."""
    worth_starting = n_characters // _CHARACTERS_PER_PROCESS
    if worth_starting < 2 or not all(stage.suits_processes for stage in stages):
        return 1
    return min(worth_starting, cores or usable_cores(), _MOST_PROCESSES)


def run_overlapped(
    table: pa.Table, stages: Sequence[RowStage], advance: Advance, n_processes: int = 1
) -> list[pa.Table]:
    """Return each stage's result for a table. The last stage runs in threads of its own, and reports the progress."""
    *text_stages, encoder_stage = stages
    parts = _parts(table, _PART_CHARACTERS)
    results_by_part = []
    futures: list[Future[pa.Table]] = []
    n_at_once = _PARTS_AT_ONCE_ON_GPUS if encoder_stage.uses_gpu() else 1
    with ThreadPoolExecutor(n_at_once) as pool:
        for part, results in zip(parts, _run_on_parts(text_stages, parts, n_processes), strict=True):
            results_by_part.append(results)
            staged = reduce(with_columns, results, part)
            # Staying only one part ahead lets an error or an interrupt end the work soon.
            if len(futures) >= n_at_once:
                futures[-n_at_once].result()
            # The thread gets the caller's context, so that its notices are collected.
            futures.append(pool.submit(copy_context().run, encoder_stage.run, staged, advance))
    encoded = [future.result() for future in futures]
    return [_joined(results) for results in [*zip(*results_by_part, strict=True), encoded]]


def _run_on_parts(stages: Sequence[RowStage], parts: list[pa.Table], n_processes: int) -> Iterator[list[pa.Table]]:
    """Yield the stages' results for each part in order. With one process, a part is done only when it is asked for."""
    from joblib import Parallel, delayed

    workers = Parallel(n_processes, backend="loky", return_as="generator", idle_worker_timeout=_IDLE_SECONDS)
    return workers(delayed(_run_in_turn)(stages, part) for part in parts)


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


def _parts(table: pa.Table, n_characters: int) -> list[pa.Table]:
    """Cut a table into runs of rows that have about this much text each."""
    lengths = pc.utf8_length(table["text"]).to_numpy()
    part_of_row = np.cumsum(lengths) // n_characters
    _, starts, sizes = np.unique(part_of_row, return_index=True, return_counts=True)
    return [_copied(table.slice(start, size)) for start, size in zip(starts, sizes, strict=True)]


def _copied(rows: pa.Table) -> pa.Table:
    """Copy a slice, which would otherwise take its whole table with it to another process."""
    return pa.table([pa.concat_arrays(column.chunks) for column in rows.columns], schema=rows.schema)


def _joined(parts: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(parts).combine_chunks()
