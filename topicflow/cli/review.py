"""The `review` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import topicflow
from topicflow.cli.display import print_json_lines, print_table
from topicflow.cli.options import AsJson, ProjectPath

# Enough to judge a short text by, in a line or two of a terminal.
_EXCERPT_CHARACTERS = 140


def review(
    project: ProjectPath,
    count: Annotated[int, Option(metavar="N", help="How many documents.")] = 100,
    topic: Annotated[int | None, Option(metavar="ID", help="Only those of this topic.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write a table to correct, for `edit --from`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the documents most worth checking: those whose answers would teach the model most."""
    from topicflow.outputs.exports import check_table_file, write_file
    from topicflow.outputs.suffixes import choose_format
    from topicflow.written import working_on

    opened = topicflow.load(project)
    if output:
        with working_on(opened.path):
            check_table_file(output, opened._manifest.source_paths)
            write_file(opened._for_review(count, topic), output, choose_format(None, output))
        return
    table = opened._for_review(count, topic)
    if as_json:
        print_json_lines(table.rows)
    else:
        rows = [[row["topic"], row["topic_name"], row["id"], row["text"][:_EXCERPT_CHARACTERS]] for row in table.rows]
        print_table(["topic", "name", "id", "text"], rows)
