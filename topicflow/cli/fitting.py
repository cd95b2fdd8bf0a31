"""Commands that write to a project."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import topicflow
from topicflow.cli.options import ConfigFile, Date, Encoder, Id, Inputs, Set, Split, Text, settings_from


def run(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="PROJECT", help="The project folder to write.")],
    config: ConfigFile = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="graph (default), lda, nmf, s3, top2vec, bertopic.")
    ] = None,
    topics: Annotated[str | None, Option(metavar="N|auto", help="How many topics to find.")] = None,
    encoder: Encoder = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    no_segment: Annotated[bool, Option("--no-segment", help="Leave long documents whole.")] = False,
    assignments: Set = None,
) -> None:
    """Find topics and segments, and write a project folder."""
    from topicflow.cli.display import show_project

    named: dict[str, Any] = {
        "model": model,
        "topics": topics,
        "encoder": encoder,
        "segment": False if no_segment else None,
    }
    settings = settings_from(text, id, date, split, assignments)
    show_project(topicflow.run(inputs, output, config=config, settings=settings, progress=True, **named), output)
