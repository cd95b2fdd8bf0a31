"""The `search` command."""

from typing import Annotated

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, print_table
from topicflow.cli.options import AsJson, ProjectPath

# Enough to recognise a text by, in a line or two of a terminal.
_EXCERPT_CHARACTERS = 140


def search(
    project: ProjectPath,
    query: Annotated[str, Argument(metavar="QUERY", help="What to look for.")],
    top: Annotated[int, Option(metavar="N", help="How many results of each kind.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Find the topics, documents and segments nearest to a query."""
    hits = topicflow.load(project)._searched(query, top).rows
    if as_json:
        print_json_lines(hits)
        return
    rows = [[hit["kind"], f"{hit['similarity']:.2f}", hit["topic"], _describe_hit(hit)] for hit in hits]
    print_table(["Kind", "Similarity", "Topic", "Match"], rows)


def _describe_hit(hit: dict) -> str:
    """Return a topic's name, or the place and the opening words of a document or segment."""
    if hit["kind"] == "topic":
        return hit["name"]
    place = hit["id"]
    if hit["kind"] == "segment":
        place = f"{place} [{hit['start']}:{hit['end']}]"
    return f"{place}: {hit['text'][:_EXCERPT_CHARACTERS]}"
