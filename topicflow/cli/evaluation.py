"""The `score`, `compare`, `tune` and `propose` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_frame, print_lines, print_table
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    Encoder,
    Inputs,
    LabelColumn,
    Models,
    PipelineFile,
    with_input_flags,
)
from topicflow.cli.scores import show_list_scores, show_project_scores
from topicflow.errors import ConfigError

PlotFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to plot in.")]


@with_input_flags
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
    *,
    settings: dict[str, Any],
) -> None:
    """Score a project's topics, or word lists from any tool."""
    metrics = metric or []
    has_word_list_options = any([words, reference, top, encoder, config])
    has_project_options = any([project, label, len(metrics) > 1])
    if project and not has_word_list_options:
        loaded = topicflow.load(project)
        show_project_scores(loaded.score(metrics, label=label, settings=settings, progress=True), loaded)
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
        show_list_scores(scores)
    else:
        raise ConfigError(
            "Use `topicflow score PROJECT [--metric NAME]... [--label COLUMN]`, "
            "or `topicflow score --words FILE [--metric NAME] [--reference INPUT] [--top N]`."
        )


@with_input_flags
def compare(
    inputs: Inputs,
    models: Models = None,
    topics: Annotated[
        list[str] | None, Option(metavar="N|LEVEL", help="A number, auto, coarser or finer; may be repeated.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="How many times to fit each, for the intervals.")] = 3,
    label: LabelColumn = None,
    output: PlotFile = Path("comparison.html"),
    encoder: Encoder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Fit several models on one set of embeddings, and show their scores and times."""
    # These are still as the user typed them. The library checks and converts them.
    topic_counts: Any = topics or ()
    scores = topicflow.compare(
        inputs,
        models or (),
        topics=topic_counts,
        seeds=seeds,
        label=label,
        plot=output,
        encoder=encoder,
        config=config,
        settings=settings,
        progress=True,
    )
    if as_json:
        print_frame(scores, as_json=True)
        return
    rows = scores.astype(object).where(scores.notna(), None).to_dict("records")
    names = [name for name in scores if name not in ("keywords", "error") and not name.endswith(("_low", "_high"))]
    print_table(names, [_comparison_cells(row, names) for row in rows])
    margins = [f"Each score is the mean of {seeds} seeds, ± the margin of its 95% interval."] if seeds > 1 else []
    print_lines("", *margins, f"Plots, and the topics side by side: {output}")


def _comparison_cells(row: dict[str, Any], names: list[str]) -> list[Any]:
    """Lay out a row of `compare` for a terminal."""
    if row.get("error"):
        return [row["model"], "failed"]
    low, high = int(row["topics_low"]), int(row["topics_high"])
    cells = [row["model"], str(low) if low == high else f"{low}-{high}", row["seconds"]]
    for name in names[len(cells) :]:
        margin = "" if row[f"{name}_high"] is None else f" ±{row[f'{name}_high'] - row[name]:.3f}"
        cells.append("" if row[name] is None else f"{row[name]:.3f}{margin}")
    return cells


@with_input_flags
def tune(
    inputs: Inputs,
    output: PipelineFile,
    models: Models = None,
    objective: Annotated[list[str] | None, Option(metavar="METRIC", help="What to raise; may be repeated.")] = None,
    trials: Annotated[int, Option(metavar="N", help="How many in all, counting those of an earlier call.")] = 30,
    label: LabelColumn = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Search for the best settings, and write them as a pipeline. Repeat the command to resume."""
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


@with_input_flags
def propose(
    inputs: Inputs,
    output: PipelineFile,
    encoder: Encoder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Have a language model list the topics, for you to edit before any text is assigned."""
    proposed = topicflow.propose(inputs, output, encoder=encoder, config=config, settings=settings, progress=True)
    footer = f"Edit {output}, and then add --config {output} to `topicflow run`."
    print_frame(proposed, as_json=as_json, footer=footer)
