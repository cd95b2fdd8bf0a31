"""Commands that split documents, with no project."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from topicflow.cli.options import (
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

Method = Annotated[
    str | None,
    Option(metavar="NAME", help="attention (default), kernel, texttiling, c99, tadam, siamese, topical-change."),
]
Granularity = Annotated[float | None, Option(metavar="X", help="1 by default; 2 cuts more, 0.5 less.")]
MinSentences = Annotated[int | None, Option(metavar="N", help="No segment with fewer sentences or units.")]


def segment(
    inputs: Inputs,
    method: Method = None,
    segments: Annotated[int | None, Option(metavar="N", help="Exactly this many segments per document.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="No segment longer than this.")] = None,
    min_sentences: MinSentences = None,
    granularity: Granularity = None,
    format: Annotated[str, Option(metavar="jsonl|markdown|vtt", help="Markdown and WebVTT give chapters.")] = "jsonl",
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Split documents where the topic changes."""
    from topicflow.commands.segment import segmented
    from topicflow.config import build_config, given
    from topicflow.outputs.chapters import as_chapters, check_format
    from topicflow.pipeline.executors.progress import Progress

    if format != "jsonl":
        check_format(format)
    named: dict[str, Any] = {"segment.method": method, "embed.encoder": encoder}
    named |= {"segment.min_sentences": min_sentences, "segment.granularity": granularity}
    resolved = build_config(config, given(named), settings_from(text, id, date, split, assignments))
    # A bar and results on one terminal would write over each other.
    results = segmented(inputs, resolved, segments, max_tokens, Progress(show=not sys.stdout.isatty()))
    print_rows(results) if format == "jsonl" else sys.stdout.write(as_chapters(results, format))


def evaluate(
    inputs: Inputs,
    found: Annotated[Path | None, Option(metavar="FILE", help="Score these boundaries, from any tool.")] = None,
    method: Method = None,
    min_sentences: MinSentences = None,
    granularity: Granularity = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: Text = None,
    id: Id = None,
    date: Date = None,
    split: Split = None,
    assignments: Set = None,
) -> None:
    """Score a segmenter on records with `units` and `boundaries`, beside never cutting."""
    from topicflow.commands.evaluate import evaluated

    options = {"method": method, "min_sentences": min_sentences, "granularity": granularity, "encoder": encoder}
    settings = settings_from(text, id, date, split, assignments)
    print_rows(evaluated(inputs, found, config=config, settings=settings, **options).rows)
