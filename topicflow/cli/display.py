"""What `run` prints for a person to read."""

import re
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

from topicflow.pipeline.project import Project

_MOST_ROWS = 40


def plain_console() -> Console:
    """Users' text is never read as markup. A log file gets long lines rather than wrapped ones."""
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)


def printable(text: str) -> str:
    """Control characters in a document must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def show_project(project: Project, path: Path) -> None:
    topics = sorted(project._rows("topics").rows, key=lambda topic: -topic["size"])
    table = Table("Topic", "Size", "Name", "Keywords", box=None, pad_edge=False)
    table.columns[0].justify = table.columns[1].justify = "right"
    for topic in topics[:_MOST_ROWS]:
        table.add_row(str(topic["topic"]), f"{topic['size']:,}", printable(topic["name"]), ", ".join(topic["keywords"]))
    console, counts = plain_console(), project.info["counts"]
    with console.capture() as drawn:
        console.print(table)
    sys.stdout.writelines(line.rstrip() + "\n" for line in drawn.get().splitlines())
    if len(topics) > _MOST_ROWS:
        console.print(f"... and {len(topics) - _MOST_ROWS} smaller topics")
    overall = (row for row in project._rows("scores").rows if row["topic"] is None)
    lines = [
        f"\n{counts['topics']} topics in {counts['documents']:,} documents ({counts['segments']:,} segments); "
        f"{counts['confident']:,} confident, {counts['skipped']:,} skipped.",
        "Scores: " + ", ".join(f"{row['metric']} {row['value']:.3f}" for row in overall),
        f"Report: {path / 'report.html'}",
        f"Topics: {path / 'topics.csv'}",
        f"Tables: topicflow export {path} documents",
    ]
    console.print("\n".join(lines), soft_wrap=True)
