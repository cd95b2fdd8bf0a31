"""`score`: any metric, for word lists from any tool or for a project as it stands."""

import os
from typing import TYPE_CHECKING, Any

from topicflow.config import ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs.frames import as_frame, index_of
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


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
    if top is not None and top < 2:
        raise ConfigError(f"top is {top}. Score at least 2 words of each list.")
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    from topicflow.commands.score.word_lists import score_word_lists

    scores = as_frame(score_word_lists(words, metric, reference, top, resolved, Progress(progress)))
    labels = index_of(words)
    return scores if labels is None else scores.set_axis(labels)
