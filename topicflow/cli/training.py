"""Commands that train on the user's own documents, and tag with the result."""

import shlex
import sys
from pathlib import Path
from statistics import mean
from typing import Annotated

from typer import Argument, Option

from topicflow.cli.options import (
    AsJson,
    ConfigFile,
    Date,
    Encoder,
    Id,
    Inputs,
    Set,
    Split,
    Text,
    print_rows,
    settings_from,
)


def train(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file of weights to write.")],
    label: Annotated[str | None, Option(metavar="COLUMN", help="Train a tagger on these labels.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The segmenter: attention (default), siamese or topical-change.")
    ] = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
    as_json: AsJson = False,
) -> None:
    """Train a segmenter on your documents, or a tagger on your labels."""
    from topicflow.cli.display import say, show_rows
    from topicflow.commands.train import how_to_use, trained
    from topicflow.config import build_config, given
    from topicflow.pipeline.executors.progress import Progress

    named = given({"segment.method": method, "embed.encoder": encoder})
    resolved = build_config(config, named, settings_from(text, id, date, split, assignments))
    scores = trained(inputs, output, label, method, resolved, Progress(show=True))
    if as_json:
        print_rows(scores.rows)
        return
    show_rows(scores)
    if label is None:
        say("", f"Use it with: {how_to_use(resolved, output)}")
    else:
        say("", f"Macro F1 {mean(row['f1'] for row in scores.rows):.3f}, cross-validated.")
        say(f"Use it with: topicflow tag {shlex.quote(str(output))} INPUT")


def tag(
    tagger: Annotated[Path, Argument(metavar="TAGGER", help="A file from `train --label`.")],
    inputs: Inputs,
    together: Annotated[bool, Option("--together", help="Count the labels that occur together instead.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .parquet or .xlsx file.")
    ] = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Give documents your own labels, each with the sentence that supports it."""
    from topicflow.commands.tag import tag_documents
    from topicflow.config import build_config
    from topicflow.outputs.exports import choose_format, write_file
    from topicflow.pipeline.executors.progress import Progress

    config = build_config(None, settings_from(text, id, date, split, assignments))
    # A bar and results on one terminal would write over each other.
    progress = Progress(show=bool(output) or not sys.stdout.isatty())
    table = tag_documents(tagger, inputs, config, progress, together=together)
    write_file(table, output, choose_format(None, output)) if output else print_rows(table.rows)
