"""Running per-row stages over shards in this process, and skipping any whose result is already on disk."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.overlap import has_several_parts, run_overlapped
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.row_stage import RowStage, before_stage, with_result
from topicflow.store.manifest import Shard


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
