"""`compare`: fit several models, or several numbers of topics, on one set of embeddings."""

import os
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow.commands.arguments import listed
from topicflow.commands.workbench import varied, workbench
from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.outputs.frames import as_frame
from topicflow.outputs.report import figures, page
from topicflow.outputs.tables import Rows, rounded
from topicflow.pipeline.components import check_settings
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

Count = int | Literal["auto"]

# Every model that needs no language model.
_DEFAULT_MODELS = ("graph", "nmf", "lda", "senmfk", "s3", "top2vec", "bertopic", "sstm")

# The quick metrics that any model's topics can be given.
_COMPARED_METRICS = ("quality", "npmi", "c_v", "diversity", "coverage")


def compare(
    data: Any,
    models: str | Sequence[str] = (),
    *,
    topics: Count | Sequence[Count] = (),
    label: str | None = None,
    plot: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Fit each model with each number of topics on one set of embeddings. `plot` names an HTML file to draw them in."""
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))
    if plot:
        page.check_page_path(Path(plot))
    pairs = product(listed(models) or _DEFAULT_MODELS, listed(topics) or [resolved.model.topics])
    attempts = [{"model.name": name, "model.topics": count} for name, count in pairs]
    rows = _try_each(attempts, data, resolved, label, Progress(progress))
    if plot:
        page.write_page(Path(plot), "comparison.html", title="Models compared", figure=figures.comparison(rows))
    return as_frame(Rows(list(rows[0]), rows))


def _try_each(attempts: list[dict], data: Any, config: Config, label: str | None, progress: Progress) -> list[dict]:
    """Fit with each attempt's settings, and return a row of figures for each."""
    for settings in attempts:
        check_settings(varied(config, settings))
    metrics = list(dict.fromkeys([*_COMPARED_METRICS, *config.score.extra]))
    rows = []
    with workbench(data, config, progress) as bench:
        for settings in progress.track("Comparing", attempts):
            row = {"model": settings["model.name"]} | bench.attempt(settings, metrics, label)
            rows.append(rounded(row))
    return rows
