"""What the commands print for a person to read."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from topicflow.outputs.tables import Rows
from topicflow.project import Project

_MOST_ROWS = 40


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Users' text is never read as markup or control codes. A log file gets long lines rather than wrapped ones."""
    table = Table(*header, box=None, pad_edge=False)
    for column, value in zip(table.columns, rows[0] if rows else [], strict=False):
        column.justify = "right" if isinstance(value, int | float) else "left"
    for row in rows:
        table.add_row(*map(_printable, row))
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
    if changes := project._summary()["changes"]:
        say("")
        show_changes(changes)
    overall = (row for row in project._rows("scores").rows if row["topic"] is None)
    say(
        "",
        f"{counts['topics']} topics in {counts['documents']:,} documents ({counts['segments']:,} segments); "
        f"{counts['confident']:,} confident, {counts['skipped']:,} skipped.",
        "Scores: " + ", ".join(f"{row['metric']} {row['value']:.3f}" for row in overall if row["value"] is not None),
        f"Report: {path / 'report.html'}",
        f"Topics: {path / 'topics.csv'}",
        f"Tables: topicflow export {path} documents",
    )


def show_rows(table: Rows) -> None:
    print_table(table.columns, [list(r.values()) for r in table.rows])


def show_summary(summary: dict[str, Any]) -> None:
    """One line if nothing happened to the topics, so that a scheduler's log stays short."""
    if not summary["changed"]:
        say(f"Nothing new: {summary['project']} stays at version {summary['version']}.")
        return
    rows = ", ".join(f"{summary[name]:,} {name}" for name in ("added", "updated", "removed", "moved") if summary[name])
    drift = f" Drift {summary['drift']['unfamiliar']:.0%}." if summary["drift"].get("texts") else ""
    say(
        f"Version {summary['version']} ({summary['action']}): {rows or 'no rows changed'}; "
        f"{summary['topics']} topics in {summary['documents']:,} documents.{drift}"
    )
    show_changes(summary["changes"])


def show_changes(changes: list[dict]) -> None:
    if changes:
        columns = ["change", "topic", "size", "name", "detail"]
        show_rows(Rows(columns, [{name: change[name] for name in columns} for change in changes]))


def show_boundaries(explained: list[dict]) -> None:
    for item in explained:
        most = max(sentence["weight"] for sentence in item["sentences"]) or 1
        rows = [
            [s["index"], "CUT >" if s["index"] == item["boundary"] else _bar(s["weight"] / most), s["text"][:110]]
            for s in item["sentences"]
        ]
        say(
            _printable(f"{item['id']}: the cut before sentence {item['boundary']}, confidence {item['confidence']:.2f}")
        )
        print_table(["No.", "Attention", "Sentence"], rows)
        say("")
    if not explained:
        say("No boundary was found.")


def show_words(explained: dict[str, Any]) -> None:
    say(_printable(f"Topic {explained['topic']}: {explained['name']}"), "")
    top = sorted((word for word in explained["words"] if word["weight"] > 0), key=lambda word: -word["weight"])[:12]
    print_table(["Word", "Weight", ""], [[word["word"], f"{word['weight']:.2f}", _bar(word["weight"])] for word in top])
    say(
        "",
        f"The topic's score is {explained['score']:.2f}. Without the top {explained['deleted']} word(s) it is "
        f"{explained['score_without_top']:.2f}; without as many at random, {explained['score_without_random']:.2f}.",
    )


def _bar(share: float) -> str:
    return "█" * round(10 * share)


def _printable(value: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if value is None else str(value))


def show_hits(hits: Iterable[dict]) -> None:
    def match(hit: dict) -> str:
        span = f" [{hit['start']}:{hit['end']}]" if hit["kind"] == "segment" else ""
        return hit["name"] if hit["kind"] == "topic" else f"{hit['id']}{span}: {hit['text'][:140]}"

    rows = [[hit["kind"], f"{hit['similarity']:.2f}", hit["topic"], match(hit)] for hit in hits]
    print_table(["Kind", "Similarity", "Topic", "Match"], rows)
