"""The `rollback` command."""

from typing import Annotated

from typer import Argument

import topicflow
from topicflow.cli.display import print_json_lines, show_summary
from topicflow.cli.options import AsJson, ProjectPath


def rollback(
    project: ProjectPath,
    version: Annotated[
        int | None, Argument(metavar="[VERSION]", help="By default, the one before the current.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Return to an earlier version. The versions since then stay in the history."""
    from topicflow.commands.rollback import roll_back
    from topicflow.store.folder import ProjectFolder

    # The project is opened only afterwards, since its current version may be the one that is damaged.
    written = roll_back(ProjectFolder(project.expanduser()), version)
    summary = topicflow.load(project, version=written.version)._summary()
    if as_json:
        print_json_lines([summary])
    else:
        show_summary(summary)
