"""The `refresh` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, show_summary
from topicflow.cli.options import (
    AsJson,
    DateColumn,
    Embeddings,
    IdColumn,
    Overrides,
    ProjectPath,
    Split,
    TextColumns,
    settings_from,
)


def refresh(
    project: ProjectPath,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT...]", help="By default, the recorded sources.")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Also erase the rows that are not in the input.")] = False,
    force: Annotated[bool, Option("--force", help="Go on even if many rows are rewritten or removed.")] = False,
    refit: Annotated[bool, Option("--refit", help="Fit afresh, and carry ids, names and edits over.")] = False,
    digest: Annotated[
        Path | None, Option(metavar="FILE", help="Write what is new and growing here, as Markdown.")
    ] = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    embeddings: Embeddings = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Add new rows and update changed ones. Topics keep their ids."""
    settings = settings_from(text, id, date, split, overrides)
    summary = topicflow.load(project).refresh(
        inputs or None,
        prune=prune,
        force=force,
        refit=refit,
        digest=digest,
        embeddings=embeddings,
        settings=settings,
        progress=True,
    )
    if as_json:
        print_json_lines([summary])
    else:
        show_summary(summary)
