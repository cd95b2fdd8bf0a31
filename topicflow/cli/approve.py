"""The `approve` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, print_lines
from topicflow.cli.options import AsJson


def approve(
    path: Annotated[Path, Argument(metavar="PROJECT", help="A project, a saved model, a tagger or a ranker.")],
    values: Annotated[
        list[str] | None, Argument(metavar="[VALUE...]", help="What to approve. With none, only list.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Approve all that it names.")] = False,
    as_json: AsJson = False,
) -> None:
    """List or approve the endpoints, clusters, sources and models that a project names."""
    rows = topicflow.approve(path, values or (), all=everything)
    if as_json:
        print_json_lines(rows)
    elif rows:
        # Not a table, which would cut a long value short.
        print_lines(*(f"{row['state']}  {row['kind']:<8}  {row['value']!r}" for row in rows))
    else:
        print_lines(f"{path} names nothing that needs approval.")
