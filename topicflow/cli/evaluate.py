"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from topicflow.cli.display import print_json_lines
from topicflow.cli.options import (
    ConfigFile,
    DateColumn,
    Encoder,
    Granularity,
    IdColumn,
    Inputs,
    MinSentences,
    Overrides,
    SegmentMethod,
    Split,
    TextColumns,
    settings_from,
)


def evaluate(
    inputs: Inputs,
    found: Annotated[Path | None, Option(metavar="FILE", help="Score these boundaries, from any tool.")] = None,
    method: SegmentMethod = None,
    min_sentences: MinSentences = None,
    granularity: Granularity = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
) -> None:
    """Score a segmenter on records with `units` and `boundaries`, beside never cutting."""
    from topicflow.commands.evaluate import evaluated

    settings = settings_from(text, id, date, split, overrides)
    table = evaluated(
        inputs,
        found,
        config=config,
        settings=settings,
        method=method,
        min_sentences=min_sentences,
        granularity=granularity,
        encoder=encoder,
    )
    print_json_lines(table.rows)
