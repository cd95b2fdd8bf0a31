"""The `audit` and `tag` commands."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_table, show_summary
from topicflow.cli.options import AsJson, Inputs, ProjectPath, with_input_flags


def audit(
    project: ProjectPath,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the sample to check, as .xlsx or .csv.")
    ] = None,
    size: Annotated[int | None, Option(metavar="N", help="Draw this many documents. Answers are kept.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Draw another sample.")] = None,
    from_file: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Take the ticked sample, or with --column, any table.")
    ] = None,
    column: Annotated[
        str | None, Option("--column", metavar="COLUMN", help="Take the true codes in a column of the project or FILE.")
    ] = None,
    blank_is_none: Annotated[
        bool, Option("--blank-is-none", help="With --column: a blank cell means no code, not unlabelled.")
    ] = False,
    apply: Annotated[bool, Option("--apply", help="Move the documents whose main topic the answers correct.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check a sample of the coding, and give each code's precision and recall with intervals."""
    from topicflow.coding.audit.auditing import Request
    from topicflow.store.answers import Audit, read_audit

    opened = topicflow.load(project)
    request = Request(output, size, seed, from_file, column, blank_is_none)
    so_far = read_audit(opened._folder)
    is_first_call = not (request.has_answers or apply) and so_far == Audit(rounds=so_far.rounds)
    if not output and (request.draws or is_first_call) and not request.has_answers:
        request = replace(request, output=Path(f"{opened.path.name}-audit.xlsx"))
    outcome = opened._audit(request, apply=apply)
    rows = list(outcome.figures.table.rows)
    if as_json:
        print_json_lines(rows)
        return

    if rows:
        print_table(["code", "precision", "of", "recall", "of", "f1", "too few"], list(map(_cells, rows)))
        print_lines("", "In brackets are 95% intervals; `of` counts the checked cases.", *outcome.figures.notes)
    if request.output:
        print_lines(
            f"{request.output} has {outcome.n_written:,} texts to check, and shows nothing of their coding.",
            "Put an x under each code that a text speaks of. Work from the top, and you may stop anywhere. Then:",
            f"  topicflow audit {project} --from {request.output}",
            f"Or check them in the browser: topicflow serve {project}",
        )
    elif not rows:
        print_lines("There are no answers yet. -o FILE writes the sample to check, and --from FILE takes it back.")
    elif outcome.moves and apply:
        show_summary(opened._summary())
    elif outcome.moves:
        print_lines(f"--apply would move {len(outcome.moves):,} document(s) to the code that the answer gives.")
    elif apply:
        print_lines("The answers move no document.")


def _cells(row: dict[str, Any]) -> list[Any]:
    """Lay out a row of the audit's figures for a terminal."""

    def figure(measure: str) -> str:
        if row[measure] is None:
            return "-"
        return f"{row[measure]:.2f} ({row[f'{measure}_low']:.2f}-{row[f'{measure}_high']:.2f})"

    figures = [figure("precision"), row["coded"], figure("recall"), row["true"], figure("f1").split()[0]]
    return [
        row["topic_name"],
        *figures,
        "both" if len(row["too_few"]) > 1 else "".join(row["too_few"]),
    ]


@with_input_flags
def tag(
    tagger: Annotated[Path, Argument(metavar="TAGGER", help="A file from `train --label`.")],
    inputs: Inputs,
    together: Annotated[bool, Option("--together", help="Count the labels that occur together instead.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .parquet or .xlsx file.")
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Give documents your own labels, each with the sentence that supports it."""
    from topicflow.coding.tag import tag_documents
    from topicflow.config import build_config
    from topicflow.exports.writing import check_table_file, choose_format, write_file
    from topicflow.support.progress import Progress

    config = build_config(None, settings)
    if output:
        check_table_file(output, [tagger, *inputs])
    # A bar and results on one terminal would write over each other.
    results_go_to_terminal = not output and sys.stdout.isatty()
    progress = Progress(show=not results_go_to_terminal)
    results = tag_documents(tagger, inputs, config, progress, together=together)
    if output:
        write_file(results, output, choose_format(None, output))
    else:
        print_json_lines(results.rows)
