"""The `run` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_table, show_changes
from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    DateColumn,
    Embeddings,
    Encoder,
    IdColumn,
    Inputs,
    Overrides,
    Split,
    TextColumns,
    settings_from,
)

if TYPE_CHECKING:
    from topicflow.project import Project

# About one screen of a terminal. The report has them all.
_MAX_TOPICS_SHOWN = 40


def run(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="PROJECT", help="The project folder to write.")],
    config: ConfigFile = None,
    preset: Annotated[
        str | None, Option(metavar="default|fast", help="fast uses static vectors, not a transformer.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="graph (default), lda, nmf, senmfk, s3, top2vec, bertopic, sstm, topicgpt."),
    ] = None,
    topics: Annotated[str | None, Option(metavar="N|auto", help="How many topics to find.")] = None,
    encoder: Encoder = None,
    embeddings: Embeddings = None,
    from_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Make your own groups the topics, and predict the empty cells.")
    ] = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    no_segment: Annotated[bool, Option("--no-segment", help="Leave long documents whole.")] = False,
    force: Annotated[
        bool, Option("--force", help="Go on even if most of a project's rows are replaced, or ids look reused.")
    ] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Find topics and segments, and write a project folder."""
    settings = settings_from(text, id, date, split, overrides)
    # These are still as the user typed them. The library checks and converts them.
    unchecked: dict[str, Any] = {"preset": preset, "topics": topics}
    project = topicflow.run(
        inputs,
        output,
        config=config,
        settings=settings,
        progress=True,
        force=force,
        model=model,
        encoder=encoder,
        embeddings=embeddings,
        from_column=from_column,
        segment=False if no_segment else None,
        **unchecked,
    )
    if as_json:
        print_json_lines([project._summary()])
    else:
        _show_project(project, output)


def _show_project(project: "Project", path: Path) -> None:
    """Print a project's topics, changes, counts and scores, and where to find the rest."""
    _show_topics(project)
    summary = project._summary()
    changes = summary["changes"]
    if changes:
        print_lines("")
        show_changes(changes)

    counts = project.info["counts"]
    scores = []
    for row in project._rows("scores").rows:
        is_overall = row["topic"] is None
        if is_overall and row["value"] is not None:
            scores.append(f"{row['metric']} {row['value']:.3f}")
    print_lines(
        "",
        f"{counts['topics']} topics in {counts['documents']:,} documents ({counts['segments']:,} segments); "
        f"{counts['confident']:,} confident, {counts['skipped']:,} skipped.",
        *_hidden_lines(summary["hidden"], path),
        "Scores: " + ", ".join(scores),
        f"Report: {path / 'report.html'}",
        f"Topics: {path / 'topics.csv'}",
    )
    if summary["version"] == 1:
        _show_next_steps(path)


def _show_next_steps(path: Path) -> None:
    """Say what people do after a first run, as commands to copy."""
    folder = shlex.quote(str(path))
    print_lines(
        "",
        "Next:",
        f"  Read and correct:  topicflow serve {folder}",
        f"  Make a workbook:   topicflow export {folder} workbook -o topics.xlsx",
        f"  Add new text:      topicflow refresh {folder} FILE",
        "  For more or fewer topics, run again with --topics N.",
    )


def _hidden_lines(counts: dict[str, int], path: Path) -> list[str]:
    """Say in how many documents each kind of span was hidden, if any was."""
    from topicflow.cleaning.settings import KINDS

    lines = []
    if kinds := [f"{label} in {counts[kind]:,}" for kind, label in KINDS.items() if kind in counts]:
        lines.append(f"Hidden from the model: {', '.join(kinds)}. See: topicflow export {path} hidden")
    if "kept" in counts:
        lines.append(f"Kept, since nothing else would be left: the wrapping of {counts['kept']:,} document(s).")
    return lines


def _show_topics(project: "Project") -> None:
    """Print the largest topics as a table."""
    by_segment = project.info["settled"]["unit"] == "segment"
    size_columns = ["size", "segments"] if by_segment else ["size"]
    sort_column = "segments" if by_segment else "size"
    topics = sorted(project._rows("topics").rows, key=lambda topic: -topic[sort_column])

    rows = []
    for topic in topics[:_MAX_TOPICS_SHOWN]:
        sizes = [topic[column] for column in size_columns]
        rows.append([topic["topic"], *sizes, topic["name"], ", ".join(topic["keywords"])])
    size_headings = [column.title() for column in size_columns]
    print_table(["Topic", *size_headings, "Name", "Keywords"], rows)
    if len(topics) > _MAX_TOPICS_SHOWN:
        print_lines(f"... and {len(topics) - _MAX_TOPICS_SHOWN} smaller topics")
