"""The `explain` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import topicflow
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    Date,
    Encoder,
    Id,
    Inputs,
    ProjectPath,
    Set,
    Split,
    Text,
    print_rows,
    settings_from,
)

explain = Typer(help="Show the attention behind a boundary or a topic.", no_args_is_help=True, rich_markup_mode=None)
HeatMap = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Also write a heat map, as HTML.")]


@explain.command()
def boundaries(
    inputs: Inputs,
    output: HeatMap = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """For each cut, the sentences that the segmenter attended to."""
    from topicflow.cli.display import show_boundaries

    settings = settings_from(text, id, date, split, assignments)
    explained = topicflow.explain_boundaries(inputs, output=output, encoder=encoder, config=config, settings=settings)
    (print_rows if as_json else show_boundaries)(explained)


@explain.command()
def topic(
    project: ProjectPath,
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="Any text.")] = None,
    id: Annotated[
        str | None, Option("--id", metavar="ID", help="Instead of TEXT: one of the project's documents.")
    ] = None,
    method: Annotated[str, Option(metavar="rollout|flow", help="Flow is for short texts.")] = "rollout",
    output: HeatMap = None,
    as_json: AsJson = False,
) -> None:
    """The words that put a text in its topic."""
    from topicflow.cli.display import show_words

    explained = topicflow.load(project).explain(text, id=id, method=method, output=output)
    print_rows([explained]) if as_json else show_words(explained)
