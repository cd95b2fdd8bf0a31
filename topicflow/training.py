"""`train`: train a segmenter on the user's documents, a tagger on their labels, or a ranker of replies."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.exports.frames import as_frame
from topicflow.exports.tables import Rows
from topicflow.exports.writing import tuned_encoder_folder
from topicflow.support.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def train(
    data: Any,
    output: str | os.PathLike,
    *,
    label: str | None = None,
    replies: bool = False,
    method: str | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Train a segmenter, or else a tagger or a reply ranker, and write its weights to a file.

    Args:
        data: Paths, a list of texts or records, or a DataFrame. A segmenter learns from records with `units` and
            `boundaries`, from documents with headings, or failing both from passages of different documents.
        output: The `.safetensors` file to write.
        label: The column of labels for a tagger to learn. Without it, a segmenter is trained.
        replies: Whether to train a reply ranker, on dialogues whose `units` are their turns.
        method: The segmenter to train: `attention` (the default), `siamese` or `topical-change`.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override the other arguments.
        progress: Whether to show progress bars on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        Scores on documents that training had not seen: by label for a tagger, and otherwise by corpus and method.
    """
    named_settings = given({"segment.method": method, "embed.encoder": encoder})
    resolved = build_config(config, named_settings, input_overrides(columns, settings))
    scores = train_from_config(
        data, Path(output).expanduser(), label, method, resolved, Progress(progress), replies=replies
    )
    return as_frame(scores)


def train_from_config(
    data: Any, output: Path, label: str | None, method: str | None, config: Config, progress: Progress, *, replies: bool
) -> Rows:
    """Do the work of `train`, and return its scores as rows. `method` is the argument as the caller gave it."""
    if replies:
        if label or method:
            raise ConfigError("--replies trains a reply ranker. Leave out --label and --method.")
        from topicflow.replies.train import train_ranker

        return train_ranker(data, output, config, progress)

    if label is None:
        from topicflow.segmentation.training.train import train_segmenter

        return train_segmenter(data, output, config, progress)

    if method:
        raise ConfigError("--method chooses a segmenter, and --label trains a tagger. Give one of them.")
    from topicflow.coding.train import train_tagger

    return train_tagger(data, output, label, config, progress)


def how_to_use(config: Config, output: Path) -> str:
    """Return the command-line flags that select the segmenter that was trained into `output`."""
    flags = []
    if config.segment.method != "attention":
        flags += ["--set", f"segment.method={config.segment.method}"]
    flags += ["--set", f"segment.weights={output}"]
    if config.train.encoder_steps:
        flags += ["--encoder", str(tuned_encoder_folder(output))]
    elif config.embed.encoder != "auto":
        flags += ["--encoder", config.embed.encoder]
    return shlex.join(flags)
