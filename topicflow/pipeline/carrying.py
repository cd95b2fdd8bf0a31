"""Carrying the stages' results over to rows that were written again with the same text."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.pipeline.components import Components
from topicflow.pipeline.row_stage import RowStage, StageBuilder, build_stages, with_result
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard


def carry_results(
    shards: Sequence[Shard], earlier: Sequence[Shard], builders: Sequence[StageBuilder], components: Components
) -> None:
    """Write the stages' results for each new shard whose texts are all in `earlier` shards, by copying theirs.

    An executor then finds those stages finished, so a row whose metadata changed is not split or segmented again.
    """
    folder = components.folder
    keys_by_shard = [(shard, _input_keys(folder, shard)) for shard in shards if not shard.stages]
    wanted = {key for _, keys in keys_by_shard for key in keys}
    stages = build_stages(builders, components)
    origins: dict[str, tuple[int, int]] = {}
    for number, shard in enumerate(earlier):
        if wanted and _has_results_of(shard, stages):
            keys = _input_keys(folder, shard)
            origins.update((keys[row], (number, row)) for row in shard.live_rows() if keys[row] in wanted)

    for shard, keys in keys_by_shard:
        if not all(key in origins for key in keys):
            continue
        places = [origins[key] for key in keys]
        for stage in stages:
            shard = with_result(shard, stage)
            if not folder.has(shard.stages[stage.name]):
                folder.write_table(shard.stages[stage.name], _gathered(folder, earlier, stage, places))


def _input_keys(folder: ProjectFolder, shard: Shard) -> list[str]:
    """Return, for each row, a hash of all that the stages read."""
    columns = folder.read_table(shard.rows, ["content", "end_seconds"]).to_pydict()
    pairs = zip(columns["content"], columns["end_seconds"], strict=True)
    return [fingerprint(content, end_seconds) if end_seconds else content for content, end_seconds in pairs]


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
    return pa.concat_tables(parts).take(np.argsort(order)).combine_chunks()
