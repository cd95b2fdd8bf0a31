"""Compacting a project's shards, and copying the stages' results to rows that are written again.

Refreshes leave small shards and dropped rows. Without compaction, a project's files would grow with its age.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from topicflow.embed.cache import CachedEncoder
from topicflow.pipeline import rows
from topicflow.pipeline.corpus import STUDENT_TOKENS, Corpus, arrays_of, clean_texts
from topicflow.pipeline.row_stage import RowStage, with_result
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard

# Joining copies rows that older versions still keep, so a refresh waits until there are this many shards to join.
_FEWEST_TO_JOIN = 8


def compact(corpus: Corpus, stages: Sequence[RowStage], *, refit: bool) -> Corpus:
    """Join neighbouring shards that fit in one, and write again any other that is mostly dropped rows.

    Rows keep their order and their results of these stages, which they must all have. Before a `refit`, every row is
    about to be on one side of the fit and to be assigned afresh, so all that fits is joined.
    """
    shards = corpus.shards
    if refit:
        shards = [shard.model_copy(update={"since_fit": False}) for shard in shards]
    fewest = 2 if refit else _FEWEST_TO_JOIN
    compacted = []
    for group in _groups(shards):
        if len(group) >= fewest:
            compacted.append(_joined(corpus.folder, group))
            continue
        for shard in group:
            is_mostly_dropped = 2 * len(shard.dropped) > shard.size
            compacted.append(_joined(corpus.folder, [shard]) if is_mostly_dropped else shard)
    return copy_results(replace(corpus, shards=compacted), corpus.shards, stages)


def copy_results(corpus: Corpus, earlier: Sequence[Shard], stages: Sequence[RowStage]) -> Corpus:
    """Give each new shard whose documents are all in `earlier` shards, with the same text, a copy of their results.

    So no stage runs again for a row that was compacted, or whose metadata alone has changed.
    """
    folder = corpus.folder
    new_keys = {shard.rows: _row_keys(folder, shard) for shard in corpus.shards if not shard.stages}
    wanted = set().union(*new_keys.values())
    origins: dict[tuple, tuple[int, int]] = {}
    for number, shard in enumerate(earlier):
        if wanted and _has_results_of(shard, stages):
            keys = _row_keys(folder, shard)
            origins.update((keys[row], (number, row)) for row in shard.live_rows() if keys[row] in wanted)

    shards = []
    for shard in corpus.shards:
        if not shard.stages and all(key in origins for key in new_keys[shard.rows]):
            places = [origins[key] for key in new_keys[shard.rows]]
            for stage in stages:
                shard = with_result(shard, stage)
                if not folder.has(shard.stages[stage.name]):
                    folder.write_table(shard.stages[stage.name], _gathered(folder, earlier, stage, places))
        shards.append(shard)
    return replace(corpus, shards=shards)


def cache_replaced_vectors(corpus: Corpus, earlier: Sequence[Shard], cache: CachedEncoder) -> None:
    """Put the vectors of the rows that have left `earlier` shards into the user's cache, which may have lost them.

    So an edited document has only its new sentences embedded. A student's vectors must not pass for the encoder's.
    """
    still_live = {shard.rows: set(shard.live_rows()) for shard in corpus.shards}
    for shard in earlier:
        if departed := sorted(set(shard.live_rows()) - still_live.get(shard.rows, set())):
            table = corpus.read(shard)
            if STUDENT_TOKENS not in table.column_names:
                cache.remember(_embedded_pieces(table.take(departed)))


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


def _joined(folder: ProjectFolder, group: list[Shard]) -> Shard:
    """Write the live rows of some shards as one shard."""
    parts = [folder.read_table(shard.rows).take(shard.live_rows()) for shard in group]
    table = pa.concat_tables(parts, promote_options="permissive").combine_chunks()
    joined = rows.write_shard(folder, table, since_fit=group[0].since_fit)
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


def _row_keys(folder: ProjectFolder, shard: Shard) -> list[tuple]:
    """Return each row's id, with all that the stages read of it."""
    table = folder.read_table(shard.rows, ["id", "content", "end_seconds"])
    return [(row["id"], row["content"], *(row["end_seconds"] or ())) for row in table.to_pylist()]


def _has_results_of(shard: Shard, stages: Sequence[RowStage]) -> bool:
    """Return whether a shard's results are those of these very stages, with the settings that they now have."""
    return all(with_result(shard, stage).stages[stage.name] == shard.stages.get(stage.name) for stage in stages)


def _gathered(
    folder: ProjectFolder, shards: Sequence[Shard], stage: RowStage, places: list[tuple[int, int]]
) -> pa.Table:
    """Return one stage's results for the rows at these places, each a shard's number and a row in it."""
    positions_by_shard: dict[int, list[int]] = defaultdict(list)
    for position, (number, _) in enumerate(places):
        positions_by_shard[number].append(position)
    parts = []
    order: list[int] = []
    for number, positions in positions_by_shard.items():
        results = folder.read_table(shards[number].stages[stage.name])
        parts.append(results.take([places[position][1] for position in positions]))
        order.extend(positions)
    return pa.concat_tables(parts, promote_options="permissive").take(np.argsort(order)).combine_chunks()


def _embedded_pieces(table: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each text or sentence that went through the encoder, with its vector."""
    texts = clean_texts(table)
    for text, starts, vectors in zip(texts, arrays_of(table, "piece_starts"), arrays_of(table, "vectors"), strict=True):
        if len(starts):
            yield from zip(text.pieces(starts), vectors.reshape(len(starts), -1), strict=True)
