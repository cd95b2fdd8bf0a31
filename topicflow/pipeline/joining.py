"""Joining the small shards that refreshes leave, so that a project's file count does not grow with its age."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from topicflow.pipeline import rows
from topicflow.pipeline.components import Components
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.row_stage import RowStage, StageBuilder, build_stages, with_result
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard

# Joining copies rows that older versions still keep, so a refresh waits until there are this many shards to join.
_FEWEST_TO_JOIN = 8


def join_shards(corpus: Corpus, components: Components, builders: Sequence[StageBuilder], *, refit: bool) -> Corpus:
    """Join neighbouring shards that fit in one, with their results of these stages, which they must all have.

    Rows keep their order, and no stage runs again. Before a `refit`, every row is about to be on one side of the fit
    and to be assigned afresh, so all that fits is joined.
    """
    shards = corpus.shards
    if refit:
        shards = [shard.model_copy(update={"since_fit": False}) for shard in shards]
    fewest = 2 if refit else _FEWEST_TO_JOIN
    groups = list(_groups(shards))
    if all(len(group) < fewest for group in groups):
        return corpus
    stages = build_stages(builders, components)
    joined = []
    for group in groups:
        joined.extend(group if len(group) < fewest else [_joined(corpus.folder, group, stages)])
    return replace(corpus, shards=joined)


def _groups(shards: list[Shard]) -> Iterator[list[Shard]]:
    """Yield runs of shards that are on the same side of the last fit, and that one shard could hold."""
    group: list[Shard] = []
    n_rows = 0
    n_characters = 0
    for shard in shards:
        n_live = shard.size - len(shard.dropped)
        is_too_large = n_rows + n_live > rows.SHARD_ROWS or n_characters + shard.characters > rows.SHARD_CHARACTERS
        if group and (is_too_large or shard.since_fit != group[0].since_fit):
            yield group
            group = []
            n_rows = 0
            n_characters = 0
        group.append(shard)
        n_rows += n_live
        n_characters += shard.characters
    if group:
        yield group


def _joined(folder: ProjectFolder, group: list[Shard], stages: Sequence[RowStage]) -> Shard:
    """Write the live rows of some shards, and their results, as one shard."""

    def end_to_end(names: list[str]) -> pa.Table:
        parts = [folder.read_table(name).take(shard.live_rows()) for name, shard in zip(names, group, strict=True)]
        return pa.concat_tables(parts, promote_options="permissive").combine_chunks()

    joined = rows.write_shard(folder, end_to_end([shard.rows for shard in group]), since_fit=group[0].since_fit)
    for stage in stages:
        joined = with_result(joined, stage)
        if not folder.has(joined.stages[stage.name]):
            folder.write_table(joined.stages[stage.name], end_to_end([shard.stages[stage.name] for shard in group]))
    if joined.since_fit:
        joined.joins = _starts_of_arrivals(group)[1:]
    return joined


def _starts_of_arrivals(group: list[Shard]) -> list[int]:
    """Return the rows of the joined shard at which each refresh's rows begin."""
    starts: list[int] = []
    offset = 0
    for shard in group:
        live_rows = shard.live_rows()
        starts.extend(offset + bisect_left(live_rows, start) for start in [0, *shard.joins])
        offset += len(live_rows)
    return sorted(set(starts))
