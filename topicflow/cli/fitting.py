"""Commands that write to a project."""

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
    ProjectPath,
    Set,
    Split,
    Text,
    print_rows,
    settings_from,
)
from topicflow.errors import ConfigError


def run(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="PROJECT", help="The project folder to write.")],
    config: ConfigFile = None,
    preset: Annotated[
        str | None, Option(metavar="default|fast", help="fast uses static vectors, not a transformer.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="graph (default), lda, nmf, senmfk, s3, top2vec, bertopic, sstm, topicgpt."),
    ] = None,
    topics: Annotated[str | None, Option(metavar="N|auto", help="How many topics to find.")] = None,
    encoder: Encoder = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    no_segment: Annotated[bool, Option("--no-segment", help="Leave long documents whole.")] = False,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Find topics and segments, and write a project folder."""
    from topicflow.cli.display import show_project

    named: dict[str, Any] = {
        "preset": preset,
        "model": model,
        "topics": topics,
        "encoder": encoder,
        "segment": False if no_segment else None,
    }
    settings = settings_from(text, id, date, split, assignments)
    project = topicflow.run(inputs, output, config=config, settings=settings, progress=True, **named)
    print_rows([project._summary()]) if as_json else show_project(project, output)


def refresh(
    project: ProjectPath,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT...]", help="By default, the recorded sources.")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Also remove the rows that are not in the input.")] = False,
    force: Annotated[bool, Option("--force", help="Prune even if the input is far smaller or incomplete.")] = False,
    refit: Annotated[bool, Option("--refit", help="Fit afresh, and carry ids, names and edits over.")] = False,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Add new rows and update changed ones. Topics keep their ids."""
    settings, opened = settings_from(text, id, date, split, assignments), topicflow.load(project)
    _show(
        opened.refresh(inputs or None, prune=prune, force=force, refit=refit, settings=settings, progress=True), as_json
    )


def edit(
    project: ProjectPath,
    rename: Annotated[list[str] | None, Option(metavar="ID=NAME", help="Give a topic another name.")] = None,
    merge: Annotated[list[str] | None, Option(metavar="ID,ID...", help="Make one topic, with the first id.")] = None,
    retire: Annotated[
        list[int] | None, Option(metavar="ID", help="End a topic; its texts go to the next best.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rename, merge and retire topics. Each option may be repeated."""
    try:
        names = {int(id_): name for id_, name in (pair.split("=", 1) for pair in rename or [])}
        groups = [[int(id_) for id_ in group.split(",")] for group in merge or []]
    except ValueError:
        raise ConfigError(
            'Topics are given by id. Write, for instance, --rename 3="Late cards" or --merge 3,5.'
        ) from None
    _show(topicflow.load(project).edit(rename=names, merge=groups, retire=retire or [], progress=True), as_json)


def rollback(
    project: ProjectPath,
    version: Annotated[
        int | None, Argument(metavar="[VERSION]", help="By default, the one before the current.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Return to an earlier version. The versions since then stay in the history."""
    _show(topicflow.load(project).rollback(version), as_json)


def _show(summary: dict[str, Any], as_json: bool) -> None:
    from topicflow.cli.display import show_summary

    print_rows([summary]) if as_json else show_summary(summary)
