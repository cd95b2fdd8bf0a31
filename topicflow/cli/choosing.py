"""Commands that score topics and help to choose a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    Date,
    Encoder,
    Id,
    Inputs,
    Set,
    Split,
    Text,
    print_frame,
    settings_from,
)
from topicflow.errors import ConfigError

Label = Annotated[str | None, Option(metavar="COLUMN", help="ReferenceTexts labels, for AMI, NMI, ARI and purity.")]
Models = Annotated[list[str] | None, Option("--model", metavar="NAME", help="A model to try; may be repeated.")]
Pipeline = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The TOML pipeline to write.")]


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
    label: Label = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Score a project's topics, or word lists from any tool."""
    settings = settings_from(text, id, date, split, assignments)
    if project and not (words or reference or top or encoder or config):
        print_frame(topicflow.load(project).score(metric or (), label=label, settings=settings, progress=True), True)
    elif words and not (project or label) and len(metric or []) < 2:
        options: dict[str, Any] = {"reference": reference or None, "top": top, "encoder": encoder, "config": config}
        print_frame(topicflow.score(words, *metric or [], settings=settings, progress=True, **options), True)
    else:
        raise ConfigError(
            "Use `topicflow score PROJECT [--metric NAME]... [--label COLUMN]`, "
            "or `topicflow score --words FILE [--metric NAME] [--reference INPUT] [--top N]`."
        )


def compare(
    inputs: Inputs,
    models: Models = None,
    topics: Annotated[list[str] | None, Option(metavar="N|auto", help="How many topics; may be repeated.")] = None,
    label: Label = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to plot in.")] = Path(
        "comparison.html"
    ),
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Fit several models on one set of embeddings, and show their scores and times."""
    options: dict[str, Any] = {
        "topics": topics or (),
        "label": label,
        "plot": output,
        "encoder": encoder,
        "config": config,
    }
    settings = settings_from(text, id, date, split, assignments)
    print_frame(
        topicflow.compare(inputs, models or (), settings=settings, progress=True, **options), as_json, f"Plot: {output}"
    )


def tune(
    inputs: Inputs,
    output: Pipeline,
    models: Models = None,
    objective: Annotated[list[str] | None, Option(metavar="METRIC", help="What to raise; may be repeated.")] = None,
    trials: Annotated[int, Option(metavar="N", help="How many in all, counting those of an earlier call.")] = 30,
    label: Label = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Search for the best settings, and write them as a pipeline. Repeat the command to resume."""
    options: dict[str, Any] = {"models": models or (), "objectives": objective or (), "trials": trials, "label": label}
    settings = settings_from(text, id, date, split, assignments)
    found = topicflow.tune(inputs, output, encoder=encoder, config=config, settings=settings, progress=True, **options)
    shown = found if as_json else found[found["front"]].drop(columns="front")
    print_frame(
        shown, as_json, f"No other trial beats these on every objective. Use the chosen one with --config {output}"
    )


def propose(
    inputs: Inputs,
    output: Pipeline,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model list the topics, for you to edit before any text is assigned."""
    settings = settings_from(text, id, date, split, assignments)
    found = topicflow.propose(inputs, output, encoder=encoder, config=config, settings=settings, progress=True)
    print_frame(found, as_json, f"Edit {output}, and then add --config {output} to `topicflow run`.")
