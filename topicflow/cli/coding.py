"""The `tag` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from topicflow.cli.display import print_json_lines
from topicflow.cli.options import DateColumn, IdColumn, Inputs, Overrides, Split, TextColumns, settings_from


def tag(
    tagger: Annotated[Path, Argument(metavar="TAGGER", help="A file from `train --label`.")],
    inputs: Inputs,
    together: Annotated[bool, Option("--together", help="Count the labels that occur together instead.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .parquet or .xlsx file.")
    ] = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
) -> None:
    """Give documents your own labels, each with the sentence that supports it."""
    from topicflow.coding.tag import tag_documents
    from topicflow.config import build_config
    from topicflow.exports.writing import check_table_file, choose_format, write_file
    from topicflow.support.progress import Progress

    settings = settings_from(text, id, date, split, overrides)
    config = build_config(None, settings)
    if output:
        check_table_file(output, [tagger, *inputs])
    # A bar and results on one terminal would write over each other.
    results_go_to_terminal = not output and sys.stdout.isatty()
    progress = Progress(show=not results_go_to_terminal)
    table = tag_documents(tagger, inputs, config, progress, together=together)
    if output:
        write_file(table, output, choose_format(None, output))
    else:
        print_json_lines(table.rows)
