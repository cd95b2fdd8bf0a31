"""`tune`: search for the best settings, and write them as a pipeline."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.commands.arguments import listed
from topicflow.config import ConfigSource, build_config, given, input_overrides
from topicflow.outputs.frames import as_frame
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def tune(
    data: Any,
    output: str | os.PathLike,
    *,
    models: str | Sequence[str] = (),
    objectives: str | Sequence[str] = (),
    trials: int = 30,
    label: str | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Search the settings that are left open, and write the best as a pipeline.

    Finished trials lie in a journal beside `output`, so the same call goes on from where it stopped.

    Args:
        data: Paths, a list of texts or records, or a DataFrame.
        output: The TOML pipeline to write.
        models: The model or models to try; by default, the configured one.
        objectives: The metric or metrics to improve; by default, `quality`, `diversity` and `coverage`.
        trials: How many trials to make in all, counting those of an earlier call.
        label: A column of reference labels, which objectives such as `ami` need.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override `config` and `encoder`.
        progress: Whether to show progress bars on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One row for each finished trial, with its scores and `settings`. `front` marks the trials that no other
        beats on every objective, and `chosen` marks the one that was written.
    """
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    from topicflow.commands.tune.search import tune_settings

    table = tune_settings(
        data,
        Path(output).expanduser(),
        resolved,
        models=listed(models),
        objectives=listed(objectives),
        n_trials=trials,
        label=label,
        progress=Progress(progress),
    )
    return as_frame(table)
