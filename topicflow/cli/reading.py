"""Commands that print a table and change nothing."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    Date,
    Id,
    Inputs,
    ProjectPath,
    Set,
    Split,
    Text,
    print_rows,
    settings_from,
)


def export(
    project: ProjectPath,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="documents, topics, segments, shares, scores, trends, changes, moves, history, rejected, quotes.",
        ),
    ],
    format: Annotated[str | None, Option(metavar="jsonl|csv|parquet|xlsx", help="By default, that of FILE.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")] = None,
    level: Annotated[str, Option(metavar="theme|topic|subtopic", help="For topics: coarser or finer ones.")] = "topic",
    with_text: Annotated[bool, Option("--with-text", help="For documents and segments: add the text.")] = False,
    period: Annotated[str | None, Option(metavar="day|week|month|quarter|year|decade|auto", help="For trends.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="For trends: group by this metadata column.")] = None,
) -> None:
    """Write one of a project's tables."""
    from topicflow.outputs.exports import choose_format, write_csv

    opened = topicflow.load(project)
    options: dict[str, Any] = {"level": level, "with_text": with_text, "period": period, "by": by}
    if output:
        opened.export(table, output, format=format, **options)
    elif choose_format(format, None) == "csv":
        write_csv(opened._rows(table, **options), sys.stdout, for_excel=False)
    else:
        print_rows(opened._rows(table, **options).rows)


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
    from topicflow.pipeline.executors.progress import Progress

    settings = settings_from(text, id, date, split, assignments)
    print_rows(topicflow.load(project)._assigned(inputs, settings, Progress(show=True)).rows)


def search(
    project: ProjectPath,
    query: Annotated[str, Argument(metavar="QUERY", help="What to look for.")],
    top: Annotated[int, Option(metavar="N", help="How many results of each kind.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Find the topics, documents and segments nearest to a query."""
    from topicflow.cli.display import show_hits

    (print_rows if as_json else show_hits)(topicflow.load(project)._searched(query, top).rows)


def history(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the versions that a project keeps."""
    from topicflow.cli.display import show_rows

    rows = topicflow.load(project)._rows("history")
    print_rows(rows.rows) if as_json else show_rows(rows)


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
    from topicflow.api.running import ingested
    from topicflow.config import build_config

    print_rows(ingested(inputs, build_config(config, settings_from(text, id, date, split, assignments))).rows)
