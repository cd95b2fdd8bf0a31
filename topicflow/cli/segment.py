"""The `segment` command."""

import sys
from typing import Annotated

from typer import Option

from topicflow.cli.display import (
    data_output,
    print_json_lines,
)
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


def segment(
    inputs: Inputs,
    method: SegmentMethod = None,
    segments: Annotated[int | None, Option(metavar="N", help="Exactly this many segments per document.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="No segment longer than this.")] = None,
    words: Annotated[int | None, Option(metavar="N", help="Segments of about this many words.")] = None,
    minutes: Annotated[float | None, Option(metavar="X", help="Segments of about this many minutes.")] = None,
    levels: Annotated[int, Option(metavar="1|2|3", help="Nest sections within chapters, to this depth.")] = 1,
    min_sentences: MinSentences = None,
    granularity: Granularity = None,
    clean: Annotated[bool, Option("--clean", help="Ignore mail's wrapping, markup and boilerplate.")] = False,
    format: Annotated[str, Option(metavar="jsonl|markdown|vtt", help="Markdown and WebVTT give chapters.")] = "jsonl",
    encoder: Encoder = None,
    config: ConfigFile = None,
    text: TextColumns = None,
    id: IdColumn = None,
    date: DateColumn = None,
    split: Split = None,
    overrides: Overrides = None,
) -> None:
    """Split documents where the topic changes."""
    from topicflow.commands.segment import segmented
    from topicflow.config import build_config, given
    from topicflow.outputs.chapters import as_chapters, check_format
    from topicflow.pipeline.executors.progress import Progress

    if format != "jsonl":
        check_format(format)
    flags = {
        "segment.method": method,
        "embed.encoder": encoder,
        "segment.min_sentences": min_sentences,
        "segment.granularity": granularity,
        "segment.clean": clean or None,
    }
    settings = settings_from(text, id, date, split, overrides)
    resolved = build_config(config, given(flags), settings)
    # A bar and results on one terminal would write over each other.
    progress = Progress(show=not sys.stdout.isatty())
    results = segmented(inputs, resolved, segments, max_tokens, progress, words=words, minutes=minutes, levels=levels)
    if format == "jsonl":
        print_json_lines(results)
    else:
        data_output().write(as_chapters(results, format))
