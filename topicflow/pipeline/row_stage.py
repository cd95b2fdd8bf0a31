"""`RowStage`: a stage that works row by row, and the fingerprint that names its result. Executors know only this."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.store.manifest import Shard
from topicflow.store.paths import edition_of, with_edition
from topicflow.support.files import fingerprint


@dataclass(frozen=True)
class RowStage:
    """A step that takes a table of rows and returns new columns for the same rows.

    Attributes:
        name: The folder of its results, and their key in a shard. Stored projects hold it.
        title: What its progress bar says.
        settings: All that its result depends on beside the rows, its own version number included.
        run: The step itself. It reports the characters that it has finished to its second argument.
        suffix: The file type of its results.
        uses_encoder: Whether it runs the encoder, and so is worth a GPU.
        suits_processes: Whether it is worth a process on each core: it is Python that uses one core and loads no
            large model. It must then be picklable, and give no notice.
        uses_gpu: Tells whether it would run on a GPU of this machine.
    """

    name: str
    title: str
    settings: object
    run: Callable[[pa.Table, Advance], pa.Table]
    suffix: str = ".parquet"
    uses_encoder: bool = False
    suits_processes: bool = False
    uses_gpu: Callable[[], bool] = lambda: False


def with_result(shard: Shard, stage: RowStage) -> Shard:
    """Return the shard with the file name of a stage's result as its last, whether or not that file exists yet."""
    earlier = before_stage(shard, stage).stages
    # Erasing a row gives all of a shard's files a new edition, and leaves their fingerprints as they were.
    first_editions = {name: with_edition(file, "") for name, file in earlier.items()}
    key = fingerprint(with_edition(shard.rows, ""), first_editions, stage.settings)
    name = f"shards/{stage.name}/{key}{edition_of(shard.rows)}{stage.suffix}"
    return shard.model_copy(update={"stages": earlier | {stage.name: name}})


def before_stage(shard: Shard, stage: RowStage) -> Shard:
    """Return the shard as it was before a stage, with only the results that came earlier."""
    earlier = takewhile(lambda name: name != stage.name, shard.stages)
    return shard.model_copy(update={"stages": {name: shard.stages[name] for name in earlier}})
