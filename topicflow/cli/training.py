"""The `train` command."""

import shlex
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

from typer import Option

from topicflow.cli.display import print_json_lines, print_lines, print_rows
from topicflow.cli.options import AsJson, ConfigFile, Encoder, Inputs, with_input_flags


@with_input_flags
def train(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file of weights to write.")],
    label: Annotated[str | None, Option(metavar="COLUMN", help="Train a tagger on these labels.")] = None,
    replies: Annotated[bool, Option("--replies", help="Train a reply ranker on these dialogues.")] = False,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The segmenter: attention (default), siamese or topical-change.")
    ] = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Train a segmenter on your documents, a tagger, or a reply ranker."""
    from topicflow.config import build_config, given
    from topicflow.support.progress import Progress
    from topicflow.training import how_to_use, train_from_config

    flags = {"segment.method": method, "embed.encoder": encoder}
    resolved = build_config(config, given(flags), settings)
    scores = train_from_config(inputs, output, label, method, resolved, Progress(show=True), replies=replies)
    if as_json:
        print_json_lines(scores.rows)
        return
    if rows := list(scores.rows):
        print_rows(scores.columns, rows)
    if replies:
        print_lines("", f"Use it with: topicflow reply INPUT --ranker {shlex.quote(str(output))}")
    elif label is None:
        print_lines("", f"Use it with: {how_to_use(resolved, output)}")
    else:
        macro_f1 = mean(row["f1"] for row in scores.rows)
        print_lines("", f"Macro F1 {macro_f1:.3f}, cross-validated.")
        print_lines(f"Use it with: topicflow tag {shlex.quote(str(output))} INPUT")
