"""The library's calls for training on the user's own documents, and for tagging."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def train(
    data: Any,
    output: str | os.PathLike,
    *,
    label: str | None = None,
    method: str | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Train a segmenter, or with `label` a tagger for that column, and write it to `output`.

    Returns its scores on documents that it had not seen.
    """
    named = given({"segment.method": method, "embed.encoder": encoder})
    resolved = build_config(config, named, input_overrides(columns, settings))
    return as_frame(trained(data, Path(output).expanduser(), label, method, resolved, Progress(progress)))


def trained(data: Any, output: Path, label: str | None, method: str | None, config: Config, progress: Progress) -> Rows:
    if label is None:
        from topicflow.commands.train import train_segmenter

        return train_segmenter(data, output, config, progress)
    if method:
        raise ConfigError("--method chooses a segmenter, and --label trains a tagger. Give one of them.")
    from topicflow.commands.tag import train_tagger

    return train_tagger(data, output, label, config, progress)


def tag(
    tagger: str | os.PathLike,
    data: Any,
    *,
    together: bool = False,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Each document's labels, with the sentence that supports each; or with `together`, the pairs of labels."""
    from topicflow.commands.tag import tag_documents

    config = build_config(None, input_overrides(columns, settings))
    return as_frame(tag_documents(Path(tagger).expanduser(), data, config, Progress(progress), together=together))
