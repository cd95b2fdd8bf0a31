"""Arguments and output that several commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Files, folders or globs; - for standard input.")]
ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="A project folder.")]
Text = Annotated[list[str] | None, Option("--text", metavar="COLUMN", help="The text column; repeat to join several.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column.")]
Date = Annotated[str | None, Option("--date", metavar="COLUMN", help="The date column.")]
Split = Annotated[str | None, Option(metavar="line|paragraph|file", help="What one document is in a text file.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; may be repeated.")]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML file of settings.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A sentence-transformers model or folder.")]
AsJson = Annotated[bool, Option("--json", help="Write JSON, not a table.")]


def print_rows(rows: Iterable[dict]) -> None:
    from topicflow.outputs.exports import write_json_lines

    write_json_lines(rows, sys.stdout)


def print_frame(frame: Any, as_json: bool, closing: str = "") -> None:
    """A library call's DataFrame, as JSON Lines or as a table with a closing line."""
    from topicflow.cli.display import say, show_rows
    from topicflow.outputs.tables import Rows

    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    if as_json:
        print_rows(rows)
    else:
        show_rows(Rows(list(frame.columns), rows))
        say("", closing)


def settings_from(
    text: list[str] | None, id: str | None, date: str | None, split: str | None, assignments: list[str] | None
) -> dict[str, Any]:
    from topicflow.config import input_overrides, parse_assignments

    columns = {"text": text or None, "id": id, "date": date, "split": split}
    return input_overrides(columns, parse_assignments(assignments or []))
