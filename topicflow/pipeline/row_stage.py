"""The shape of a stage that works on one row at a time, which is all that an executor knows of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from topicflow.embed.protocol import Advance
from topicflow.pipeline.components import Components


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
    """

    name: str
    title: str
    settings: object
    run: Callable[[pa.Table, Advance], pa.Table]
    suffix: str = ".parquet"
    uses_encoder: bool = False


# Builds a stage for a project, or gives None if its settings leave that stage out. A cluster's workers call it too.
StageBuilder = Callable[[Components], RowStage | None]


def build_stages(builders: Sequence[StageBuilder], components: Components) -> list[RowStage]:
    """Return those of the stages that the project's settings call for."""
    stages = (builder(components) for builder in builders)
    return [stage for stage in stages if stage is not None]
