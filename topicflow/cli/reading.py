"""Commands that print a table and change nothing."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicflow
from topicflow.cli.options import ConfigFile, Date, Encoder, Id, Inputs, ProjectPath, Set, Split, Text, settings_from


def export(
    project: ProjectPath,
    table: Annotated[str, Argument(metavar="TABLE", help="documents, topics, segments, shares or scores.")],
    format: Annotated[str | None, Option(metavar="jsonl|csv|parquet|xlsx", help="By default, that of FILE.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    level: Annotated[str, Option(metavar="theme|topic|subtopic", help="For topics: coarser or finer ones.")] = "topic",
    with_text: Annotated[bool, Option("--with-text", help="For documents and segments: add the text.")] = False,
) -> None:
    """Write one of a project's tables."""
    from topicflow.pipeline.exporting import choose_format, write_csv

    opened = topicflow.load(project)
    if output:
        opened.export(table, output, format=format, level=level, with_text=with_text)
    elif choose_format(format, None) == "csv":
        write_csv(opened._rows(table, level=level, with_text=with_text), sys.stdout, for_excel=False)
    else:
        print_rows(opened._rows(table, level=level, with_text=with_text).rows)


def assign(
    project: ProjectPath,
    inputs: Inputs,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Give topics to other documents, without adding them to the project."""
    from topicflow.pipeline.progress import Progress

    settings = settings_from(text, id, date, split, assignments)
    print_rows(topicflow.load(project)._assigned(inputs, settings, Progress(show=True)).rows)


def search(
    project: ProjectPath,
    query: Annotated[str, Argument(metavar="QUERY", help="What to look for.")],
    top: Annotated[int, Option(metavar="N", help="How many results of each kind.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Write JSON Lines.")] = False,
) -> None:
    """Find the topics, documents and segments nearest to a query."""
    from topicflow.cli.display import show_hits

    (print_rows if as_json else show_hits)(topicflow.load(project)._searched(query, top).rows)


def segment(
    inputs: Inputs,
    method: Annotated[str | None, Option(metavar="NAME", help="kernel.")] = None,
    segments: Annotated[int | None, Option(metavar="N", help="Exactly this many segments per document.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="No segment longer than this.")] = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Split documents where the topic changes."""
    from topicflow.pipeline.api import segmented
    from topicflow.pipeline.config import build_config, given
    from topicflow.pipeline.progress import Progress

    named = given({"segment.method": method, "embed.encoder": encoder})
    resolved = build_config(config, named, settings_from(text, id, date, split, assignments))
    # A bar and results on one terminal would write over each other.
    print_rows(segmented(inputs, resolved, segments, max_tokens, Progress(show=not sys.stdout.isatty())))


def ingest(
    inputs: Inputs,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    config: ConfigFile = None,
    assignments: Set = None,
) -> None:
    """Show the documents as the other commands read them."""
    from topicflow.pipeline.api import ingested
    from topicflow.pipeline.config import build_config

    print_rows(ingested(inputs, build_config(config, settings_from(text, id, date, split, assignments))).rows)


def print_rows(rows: Iterable[dict]) -> None:
    from topicflow.pipeline.exporting import write_json_lines

    write_json_lines(rows, sys.stdout)
