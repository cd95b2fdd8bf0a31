"""Printing to standard output: JSON Lines for programs, and tables and summaries for people."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any, cast

from topicflow.support.messages import escape_controls, without_controls

if TYPE_CHECKING:
    import pandas as pd

# A log file is better off with long lines than with wrapped ones.
_LOG_WIDTH = 220


class _EscapingOutput(io.TextIOBase):
    """Standard output, with control codes spelt out."""

    def write(self, text: str) -> int:
        sys.stdout.write(escape_controls(text.replace("\r\n", "\n")))
        return len(text)


def data_output() -> IO[str]:
    """Return where to write CSV or other data: exact for a pipe or a file, and with no control codes for a terminal."""
    return cast("IO[str]", _EscapingOutput()) if sys.stdout.isatty() else sys.stdout


def print_lines(*lines: str) -> None:
    """Print each argument on a line of its own, with any control codes spelt out."""
    sys.stdout.writelines(f"{escape_controls(line)}\n" for line in lines)


def print_json_lines(rows: Iterable[dict]) -> None:
    """Print each row as one line of JSON."""
    from topicflow.exports.writing import write_json_lines

    write_json_lines(rows, data_output())


def printable(value: object) -> str:
    """Return a value as text that is safe for a terminal. None becomes empty, and control characters spaces."""
    if value is None:
        return ""
    return without_controls(str(value))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print rows of cells as aligned columns. Users' text is never read as markup or control codes."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(printable, header), box=None, pad_edge=False)
    first_row = rows[0] if rows else []
    for column, value in zip(table.columns, first_row, strict=False):
        column.justify = "right" if isinstance(value, int | float) else "left"
    for row in rows:
        table.add_row(*map(printable, row))

    width = None if sys.stdout.isatty() else _LOG_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        # Written as it is, since its only control codes are those that make the header bold.
        sys.stdout.write(f"{line.rstrip()}\n")


def print_rows(columns: Sequence[str], rows: Iterable[dict]) -> None:
    """Print dicts as a table. Their values must be in the order of `columns`."""
    print_table(columns, [list(row.values()) for row in rows])


def print_frame(frame: "pd.DataFrame", *, as_json: bool, footer: str = "") -> None:
    """Print a DataFrame as JSON Lines, or as a table with a footer."""
    with_nulls = frame.astype(object).where(frame.notna(), None)
    rows = with_nulls.to_dict("records")
    if as_json:
        print_json_lines(rows)
    else:
        print_rows(list(frame.columns), rows)
        print_lines("", footer)


def show_summary(summary: dict[str, Any]) -> None:
    """Print what a refresh, an edit or a rollback did.

    It takes one line if nothing happened to the topics, so that a scheduler's log stays short.
    """
    if not summary["changed"]:
        print_lines(f"Nothing new: {summary['project']} is at version {summary['version']}.")
        return
    row_changes = []
    for change in ("added", "updated", "removed", "moved"):
        if summary[change]:
            row_changes.append(f"{summary[change]:,} {change}")
    what_changed = ", ".join(row_changes) or ("corrected" if summary.get("movements") else "no rows changed")
    line = (
        f"Version {summary['version']} ({summary['action']}): {what_changed}; "
        f"{summary['topics']} topics in {summary['documents']:,} documents."
    )
    if summary["action"] == "refresh" and "latest" in summary["drift"]:
        line += f" Drift {summary['drift']['latest']:.0%}."
    print_lines(line)
    show_changes(summary["changes"])


def show_changes(changes: list[dict]) -> None:
    """Print rows of the `changes` table, or nothing if there are none."""
    if not changes:
        return
    columns = ["change", "topic", "size", "name", "detail"]
    rows = []
    for change in changes:
        rows.append([change[column] for column in columns])
    print_table(columns, rows)
