"""The `tune` command."""

from typing import Annotated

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
    PipelineFile,
    Split,
    TextColumns,
    settings_from,
)


def tune(
    inputs: Inputs,
    output: PipelineFile,
    models: Models = None,
    objective: Annotated[list[str] | None, Option(metavar="METRIC", help="What to raise; may be repeated.")] = None,
    trials: Annotated[int, Option(metavar="N", help="How many in all, counting those of an earlier call.")] = 30,
    label: LabelColumn = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Search for the best settings, and write them as a pipeline. Repeat the command to resume."""
    settings = settings_from(text, id, date, split, overrides)
    results = topicflow.tune(
        inputs,
        output,
        models=models or (),
        objectives=objective or (),
        trials=trials,
        label=label,
        encoder=encoder,
        config=config,
        settings=settings,
        progress=True,
    )
    if not as_json:
        # A person sees only the trials on the Pareto front.
        results = results[results["front"]].drop(columns="front")
    footer = f"No other trial beats these on every objective. Use the chosen one with --config {output}"
    print_frame(results, as_json=as_json, footer=footer)
