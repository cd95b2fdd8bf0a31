"""Keeping what a project already has: vectors for rows that are written again, and disk for rows that are gone."""

from collections.abc import Sequence

from topicflow.embed.cache import CachedEncoder
from topicflow.pipeline.columns import arrays_of
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.rows import write_shard
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard
from topicflow.text.sentences import pieces


def compacted(folder: ProjectFolder, shards: Sequence[Shard]) -> list[Shard]:
    """A shard that is mostly dropped rows is written again without them."""
    return [
        write_shard(folder, folder.read_table(shard.rows).take(shard.live_rows()), pooled=shard.pooled)
        if 2 * len(shard.dropped) > shard.size
        else shard
        for shard in shards
    ]


def lend_vectors(runner: Runner, before: Sequence[Shard], now: Sequence[Shard], cache: CachedEncoder) -> None:
    """Put the vectors of rows that have left their shard in the user's cache, which may have lost them."""
    still_live = {shard.rows: set(shard.live_rows()) for shard in now}
    for shard in before:
        if rows := sorted(set(shard.live_rows()) - still_live.get(shard.rows, set())):
            table = runner.read(shard).take(rows)
            columns = table["text"].to_pylist(), arrays_of(table, "piece_starts"), arrays_of(table, "vectors")
            cache.remember(
                (piece, vector)
                for text, starts, vectors in zip(*columns, strict=True)
                if len(starts)
                for piece, vector in zip(pieces(text, starts), vectors.reshape(len(starts), -1), strict=True)
            )
