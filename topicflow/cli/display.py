"""What the commands print for a person to read."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from topicflow.pipeline.project import Project

_MOST_ROWS = 40


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Users' text is never read as markup or control codes. A log file gets long lines rather than wrapped ones."""
    table = Table(*header, box=None, pad_edge=False)
    for column, value in zip(table.columns, rows[0] if rows else [], strict=False):
        column.justify = "right" if isinstance(value, int | float) else "left"
    for row in rows:
        table.add_row(*(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)) for value in row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 220)
    with console.capture() as drawn:
        console.print(table)
    say(*(line.rstrip() for line in drawn.get().splitlines()))


def say(*lines: str) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def show_project(project: Project, path: Path) -> None:
    counts = project.info["counts"]
    sizes = ["size", "segments"] if project.info["settled"]["unit"] == "segment" else ["size"]
    topics = sorted(project._rows("topics").rows, key=lambda topic: -topic[sizes[-1]])
    print_table(
        ["Topic", *(name.title() for name in sizes), "Name", "Keywords"],
        [[t["topic"], *(t[name] for name in sizes), t["name"], ", ".join(t["keywords"])] for t in topics[:_MOST_ROWS]],
    )
    if len(topics) > _MOST_ROWS:
        say(f"... and {len(topics) - _MOST_ROWS} smaller topics")
    overall = (row for row in project._rows("scores").rows if row["topic"] is None)
    say(
        "",
        f"{counts['topics']} topics in {counts['documents']:,} documents ({counts['segments']:,} segments); "
        f"{counts['confident']:,} confident, {counts['skipped']:,} skipped.",
        "Scores: " + ", ".join(f"{row['metric']} {row['value']:.3f}" for row in overall),
        f"Report: {path / 'report.html'}",
        f"Topics: {path / 'topics.csv'}",
        f"Tables: topicflow export {path} documents",
    )


def show_hits(hits: Iterable[dict]) -> None:
    def match(hit: dict) -> str:
        span = f" [{hit['start']}:{hit['end']}]" if hit["kind"] == "segment" else ""
        return hit["name"] if hit["kind"] == "topic" else f"{hit['id']}{span}: {hit['text'][:140]}"

    rows = [[hit["kind"], f"{hit['similarity']:.2f}", hit["topic"], match(hit)] for hit in hits]
    print_table(["Kind", "Similarity", "Topic", "Match"], rows)
