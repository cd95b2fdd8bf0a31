"""The `score` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_frame
from topicflow.cli.options import (
    ConfigFile,
    DateColumn,
    Encoder,
    IdColumn,
    LabelColumn,
    Overrides,
    Split,
    TextColumns,
    settings_from,
)
from topicflow.errors import ConfigError


def score(
    project: Annotated[Path | None, Argument(metavar="[PROJECT]", help="A project folder.")] = None,
    words: Annotated[
        Path | None, Option(metavar="FILE", help="Instead of a project: JSON Lines with id and words.")
    ] = None,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="quality, npmi, c_v, ...; a project takes several.")
    ] = None,
    reference: Annotated[list[Path] | None, Option(metavar="INPUT", help="The corpus to look --words up in.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Score only the first N of --words.")] = None,
    label: LabelColumn = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
) -> None:
    """Score a project's topics, or word lists from any tool."""
    settings = settings_from(text, id, date, split, overrides)
    metrics = metric or []
    has_word_list_options = any([words, reference, top, encoder, config])
    has_project_options = any([project, label, len(metrics) > 1])
    if project and not has_word_list_options:
        scores = topicflow.load(project).score(metrics, label=label, settings=settings, progress=True)
    elif words and not has_project_options:
        scores = topicflow.score(
            words,
            *metrics,
            reference=reference or None,
            top=top,
            encoder=encoder,
            config=config,
            settings=settings,
            progress=True,
        )
    else:
        raise ConfigError(
            "Use `topicflow score PROJECT [--metric NAME]... [--label COLUMN]`, "
            "or `topicflow score --words FILE [--metric NAME] [--reference INPUT] [--top N]`."
        )
    print_frame(scores, as_json=True)
