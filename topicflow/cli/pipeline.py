"""The `run`, `refresh`, `assign`, `ingest` and `search` commands."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_table, printable, show_changes, show_summary
from topicflow.cli.options import (
    AsJson,
    Changed,
    ConfigFile,
    Embeddings,
    Encoder,
    Inputs,
    ProjectPath,
    with_input_flags,
)
from topicflow.support.addresses import Address, as_path

if TYPE_CHECKING:
    from topicflow.project import Project

# About one screen of a terminal. The report has them all.
_MAX_TOPICS_SHOWN = 40

# Enough to recognise a text by, in a line or two of a terminal.
_EXCERPT_CHARACTERS = 140


@with_input_flags
def run(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="PROJECT", help="The project folder to write.")],
    config: ConfigFile = None,
    preset: Annotated[
        str | None, Option(metavar="default|fast", help="fast has the transformer read only a sample.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="graph (default), lda, nmf, senmfk, s3, top2vec, bertopic, sstm, topicgpt."),
    ] = None,
    topics: Annotated[
        str | None, Option(metavar="N|LEVEL", help="How many topics: a number, auto (default), coarser or finer.")
    ] = None,
    encoder: Encoder = None,
    embeddings: Embeddings = None,
    from_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Make your own groups the topics, and predict the empty cells.")
    ] = None,
    codebook: Annotated[
        Path | None, Option(metavar="FILE", help="Apply your own codes: a table of name and description.")
    ] = None,
    changed: Changed = None,
    no_segment: Annotated[bool, Option("--no-segment", help="Leave long documents whole.")] = False,
    force: Annotated[
        bool, Option("--force", help="Go on even if most of a project's rows are replaced, or ids look reused.")
    ] = False,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Find topics and segments, and write a project folder."""
    from topicflow.config import given

    settings = given({"input.changed": changed}) | settings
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
        codebook=codebook,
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

    if project.info["resolved"]["has_opinions"]:
        print_lines("", *_opinions_in_words(project))

    counts = project.info["counts"]
    scores = []
    for row in project._rows("scores").rows:
        is_overall = row["topic"] is None
        if is_overall and row["value"] is not None:
            scores.append(f"{row['metric']} {row['value']:.3f}")
    segments = f" ({counts['segments']:,} segments)" if counts["segments"] > counts["documents"] else ""
    print_lines(
        "",
        f"{counts['topics']} topics in {counts['documents']:,} documents{segments}; "
        f"{counts['confident']:,} confident, {counts['skipped']:,} skipped.",
        *_hidden_lines(summary["hidden"], path),
        "Scores: " + ", ".join(scores),
        f"Report: {path / 'report.html'}",
        f"Topics: {path / 'topics.csv'}",
    )
    if summary["version"] == 1:
        _show_next_steps(project, path)


def _opinions_in_words(project: "Project") -> list[str]:
    """Say what is praised and complained of, and then what has got worse, if that can be told."""
    return project._tables().opinions.in_words(lambda row: f'"{printable(row["name"])}"')


def _show_next_steps(project: "Project", path: Path) -> None:
    """Say what people do after a first run, as commands to copy."""
    folder = shlex.quote(str(path))
    # A database, a folder or a glob gains new text where it is, and is read again without being named.
    sources = project._manifest.source_paths
    new_input = " FILE" if all(not isinstance(source, Address) and source.is_file() for source in sources) else ""
    print_lines(
        "",
        "Next:",
        f"  Read and correct:  topicflow serve {folder}",
        f"  Make a workbook:   topicflow export {folder} workbook -o topics.xlsx",
        f"  Add new text:      topicflow refresh {folder}{new_input}",
        *(_codebook_lines(project, folder) or _other_level_lines(project)),
    )


def _codebook_lines(project: "Project", folder: str) -> list[str]:
    """Say how to change the codes, in a project that has a codebook."""
    manifest = project._manifest
    if manifest.config["model"]["name"] != "codebook":
        return []
    suggested = [topic.id for topic in manifest.live_topics if topic.suggested]
    accepting = [f"  Keep a suggestion: topicflow edit {folder} --accept {topic_id}" for topic_id in suggested[:1]]
    return [*accepting, f"  Change the codes:  edit the codebook, then topicflow refresh {folder}"]


def _other_level_lines(project: "Project") -> list[str]:
    """Offer the coarser and finer levels that the texts support, or else an exact number."""
    tried = list(project._rows("stability").rows) if "stability" in project._manifest.tables else []
    chosen = next((row["topics"] for row in tried if row["chosen"]), 0)
    lines = []
    for count in (row["topics"] for row in tried if row.get("alternative")):
        label, level = ("Broader topics:", "coarser") if count < chosen else ("Narrower topics:", "finer")
        lines.append(f"  {label:19}run again with --topics {level}, for about {count}")
    return lines or ["  For more or fewer topics, run again with --topics N."]


def _hidden_lines(counts: dict[str, int], path: Path) -> list[str]:
    """Say in how many documents each kind of span was hidden, if any was."""
    from topicflow.text.cleaning.settings import KINDS

    lines = []
    if kinds := [f"{label} in {counts[kind]:,}" for kind, label in KINDS.items() if kind in counts]:
        lines.append(f"Hidden from the model: {', '.join(kinds)}. See: topicflow export {path} hidden")
    if "kept" in counts:
        lines.append(f"Kept, since nothing else would be left: the wrapping of {counts['kept']:,} document(s).")
    return lines


def _show_topics(project: "Project") -> None:
    """Print the largest topics as a table."""
    by_segment = project.info["resolved"]["unit"] == "segment"
    topics = list(project._rows("topics").rows)
    size_columns = {"Documents": "size", "Segments": "segments"} if by_segment else {"Size": "size"}
    if project.info["resolved"]["unit"] == "clause":
        # As in the report, a document counts for every topic that it mentions.
        size_columns = {"Mentions": "mentions"}
        mentioned = project._tables().opinions.counts
        for topic in topics:
            topic["share"] = mentioned[topic["topic"]]["share"] if topic["mentions"] else topic["share"]
    if project.info["resolved"]["has_opinions"]:
        size_columns |= {"Mentions": "mentions", "Praise": "positive", "Complaints": "negative"}
    topics.sort(key=lambda topic: (topic.get("mentions") == 0, -(topic["share"] or 0)))

    rows = []
    for topic in topics[:_MAX_TOPICS_SHOWN]:
        sizes = [topic[column] for column in size_columns.values()]
        share = "ignored" if topic["ignored"] else f"{topic['share']:>6.1%}"
        rows.append([topic["topic"], *sizes, share, topic["name"], ", ".join(topic["keywords"])])
    print_table(["Topic", *size_columns, "Share", "Name", "Keywords"], rows)
    if len(topics) > _MAX_TOPICS_SHOWN:
        print_lines(f"... and {len(topics) - _MAX_TOPICS_SHOWN} smaller topics")


@with_input_flags
def refresh(
    project: ProjectPath,
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT...]", parser=as_path, help="By default, the recorded sources.")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Also erase the rows that are not in the input.")] = False,
    force: Annotated[bool, Option("--force", help="Go on even if many rows are rewritten or removed.")] = False,
    refit: Annotated[bool, Option("--refit", help="Fit afresh, and carry ids, names and edits over.")] = False,
    codebook: Annotated[Path | None, Option(metavar="FILE", help="Recode with this codebook from now on.")] = None,
    digest: Annotated[
        Path | None, Option(metavar="FILE", help="Write what is new and growing here, as Markdown.")
    ] = None,
    changed: Changed = None,
    embeddings: Embeddings = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Add new rows and update changed ones. Topics keep their ids."""
    from topicflow.config import given

    settings = given({"input.changed": changed}) | settings
    opened = topicflow.load(project)
    summary = opened.refresh(
        inputs or None,
        prune=prune,
        force=force,
        refit=refit,
        digest=digest,
        codebook=codebook,
        embeddings=embeddings,
        settings=settings,
        progress=True,
    )
    if as_json:
        print_json_lines([summary])
    else:
        show_summary(summary)
        if summary["changed"] and opened.info["resolved"]["has_opinions"] and opened._tables().opinions.worse:
            print_lines(_opinions_in_words(opened)[-1])


@with_input_flags
def assign(
    project: ProjectPath,
    inputs: Inputs,
    embeddings: Embeddings = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Give topics to other documents, without adding them to the project."""
    from topicflow.support.progress import Progress

    assigned = topicflow.load(project)._assigned(inputs, settings, Progress(show=True), embeddings)
    print_json_lines(assigned.rows)


@with_input_flags
def ingest(
    inputs: Inputs,
    config: ConfigFile = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Show the documents as the other commands read them."""
    from topicflow.config import build_config
    from topicflow.pipeline.ingest import ingested

    print_json_lines(ingested(inputs, build_config(config, settings)).rows)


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
