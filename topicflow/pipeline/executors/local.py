"""Running stages over shards, and skipping any whose result is already on disk."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.stages import Stage, with_columns
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Shard


def _result_name(rows: str, earlier: dict[str, str], stage: Stage) -> str:
    return f"shards/{stage.name}/{fingerprint(rows, earlier, stage.settings)}{stage.suffix}"


class Runner:
    """A result's file name is the fingerprint of all that led to it, so a file that exists is a finished stage."""

    def __init__(self, folder: ProjectFolder, progress: Progress) -> None:
        self.folder, self.progress = folder, progress

    def apply(self, shards: Sequence[Shard], stages: Sequence[Stage]) -> list[Shard]:
        """The shards with these stages' results, and no others."""
        shards = [shard.model_copy(update={"stages": {}}) for shard in shards]
        for stage in stages:
            names = [_result_name(shard.rows, shard.stages, stage) for shard in shards]
            self._run_missing(stage, [pair for pair in zip(shards, names, strict=True) if not self.folder.has(pair[1])])
            for shard, name in zip(shards, names, strict=True):
                shard.stages[stage.name] = name
        return shards

    def unfinished(self, shards: Sequence[Shard], stages: Sequence[Stage]) -> list[Shard]:
        def is_finished(shard: Shard) -> bool:
            names: dict[str, str] = {}
            for stage in stages:
                names[stage.name] = _result_name(shard.rows, names, stage)
            return all(map(self.folder.has, names.values()))

        return [shard for shard in shards if not is_finished(shard)]

    def _run_missing(self, stage: Stage, missing: list[tuple[Shard, str]]) -> None:
        if missing:
            with self.progress.stage(stage.title, sum(shard.characters for shard, _ in missing)) as advance:
                for shard, name in missing:
                    self.folder.write_table(name, stage.run(self.read(shard), advance))

    def read(self, shard: Shard) -> pa.Table:
        """All of a shard's rows, dropped ones included, with every stage's columns."""
        table = self.folder.read_table(shard.rows)
        for name in shard.stages.values():
            table = with_columns(table, self.folder.read_table(name))
        return table

    def live_column(self, shards: Sequence[Shard], name: str) -> Iterator[tuple[np.ndarray, list]]:
        """For each shard, its live rows and their values in one input column."""
        for shard in shards:
            rows = shard.live_rows()
            yield np.array(rows), self.folder.read_table(shard.rows, [name])[name].take(rows).to_pylist()

    def table(self, kind: str, inputs: object, make: Callable[[], pa.Table]) -> str:
        """The file name of a table about the whole corpus, which is made only if it is not there."""
        name = f"tables/{kind}-{fingerprint(inputs)}.parquet"
        if not self.folder.has(name):
            self.folder.write_table(name, make())
        return name
