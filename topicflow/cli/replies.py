"""The `reply` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from topicflow.cli.display import print_json_lines
from topicflow.cli.options import ConfigFile, Encoder, Inputs, with_input_flags


@with_input_flags
def reply(
    inputs: Inputs,
    answers: Annotated[
        Path | None, Option(metavar="FILE", help="Stock answers. Without it, each record's `candidates` are ranked.")
    ] = None,
    ranker: Annotated[Path | None, Option(metavar="FILE", help="A file from `train --replies`.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="How many replies to list; 3 by default.")] = None,
    draft: Annotated[bool, Option("--draft", help="Have a language model write a reply.")] = False,
    project: Annotated[Path | None, Option(metavar="FOLDER", help="Steer the draft by this project's topics.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .parquet or .xlsx file.")
    ] = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Choose or draft a reply to each conversation."""
    from topicflow.config import build_config, given
    from topicflow.exports.writing import check_table_file, choose_format, write_file
    from topicflow.replies.reply import Options, replies
    from topicflow.support.progress import Progress

    resolved = build_config(config, given({"embed.encoder": encoder}), settings)
    if output:
        check_table_file(output, [path for path in (*inputs, answers, ranker, config) if path])
    results = replies(inputs, resolved, Progress(show=True), Options(answers, ranker, top, draft, project))
    if output:
        write_file(results, output, choose_format(None, output))
    else:
        print_json_lines(results.rows)
