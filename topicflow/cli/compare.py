"""The `compare` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import topicflow
from topicflow.cli.display import print_frame
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    DateColumn,
    Encoder,
    IdColumn,
    Inputs,
    LabelColumn,
    Models,
    Overrides,
    Split,
    TextColumns,
    settings_from,
)

PlotFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to plot in.")]


def compare(
    inputs: Inputs,
    models: Models = None,
    topics: Annotated[list[str] | None, Option(metavar="N|auto", help="How many topics; may be repeated.")] = None,
    label: LabelColumn = None,
    output: PlotFile = Path("comparison.html"),
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Fit several models on one set of embeddings, and show their scores and times."""
    settings = settings_from(text, id, date, split, overrides)
    # These are still as the user typed them. The library checks and converts them.
    topic_counts: Any = topics or ()
    scores = topicflow.compare(
        inputs,
        models or (),
        topics=topic_counts,
        label=label,
        plot=output,
        encoder=encoder,
        config=config,
        settings=settings,
        progress=True,
    )
    print_frame(scores, as_json=as_json, footer=f"Plot: {output}")
