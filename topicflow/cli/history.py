"""The `history` command."""

import topicflow
from topicflow.cli.display import print_json_lines, print_rows
from topicflow.cli.options import AsJson, ProjectPath


def history(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the versions that a project keeps."""
    table = topicflow.load(project)._rows("history")
    if as_json:
        print_json_lines(table.rows)
    else:
        print_rows(table.columns, table.rows)
