"""The library's calls for judging and choosing: score and compare."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow.commands.arguments import listed
from topicflow.config import ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs.frames import as_frame
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

Count = int | Literal["auto"]
_QUICK_MODELS = ("graph", "nmf", "lda", "senmfk", "s3", "top2vec", "bertopic", "sstm")


def score(
    words: Any,
    metric: str = "quality",
    *,
    reference: Any = None,
    top: int | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Score lists of words from any tool: lists, records with `id` and `words`, or a JSON Lines file of those.

    `reference` is the corpus that co-occurrence is counted in, and `columns` say how to read it.
    """
    from topicflow.commands.score import score_word_lists

    if top is not None and top < 2:
        raise ConfigError(f"top is {top}. Score at least 2 words of each list.")
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))
    return as_frame(score_word_lists(words, metric, reference, top, resolved, Progress(progress)))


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
    from topicflow.commands.compare import compare_models
    from topicflow.outputs.report import figures, page

    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))
    if plot:
        page.check_page_path(Path(plot))
    table = compare_models(data, resolved, listed(models) or _QUICK_MODELS, listed(topics), label, Progress(progress))
    if plot:
        page.write_page(
            Path(plot), "comparison.html", title="Models compared", figure=figures.comparison(list(table.rows))
        )
    return as_frame(table)
