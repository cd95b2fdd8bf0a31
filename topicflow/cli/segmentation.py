"""The `segment` and `evaluate` commands."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from topicflow.cli.display import data_output, print_json_lines
from topicflow.cli.options import (
    ConfigFile,
    Encoder,
    Granularity,
    Inputs,
    MinSentences,
    SegmentMethod,
    with_input_flags,
)


@with_input_flags
def segment(
    inputs: Inputs,
    method: SegmentMethod = None,
    segments: Annotated[int | None, Option(metavar="N", help="Exactly this many segments per document.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="No segment, with its context, is longer.")] = None,
    min_tokens: Annotated[int | None, Option(metavar="N", help="No segment is shorter.")] = None,
    words: Annotated[int | None, Option(metavar="N", help="Segments of about this many words.")] = None,
    minutes: Annotated[float | None, Option(metavar="X", help="Segments of about this many minutes.")] = None,
    levels: Annotated[int, Option(metavar="1|2|3", help="Nest sections within chapters, to this depth.")] = 1,
    min_sentences: MinSentences = None,
    min_seconds: Annotated[float | None, Option(metavar="N", help="The shortest chapter.")] = None,
    overlap: Annotated[int | None, Option(metavar="N", help="Tokens of the segment before to put in context.")] = None,
    tokenizer: Annotated[
        str | None, Option(metavar="NAME", help="Count tokens with a Hugging Face model's, or tiktoken:NAME.")
    ] = None,
    granularity: Granularity = None,
    clean: Annotated[bool, Option("--clean", help="Ignore mail's wrapping, markup and boilerplate.")] = False,
    no_structure: Annotated[bool, Option("--no-structure", help="Treat headings, code and tables as prose.")] = False,
    no_titles: Annotated[bool, Option("--no-titles", help="Skip titles, summaries and keywords.")] = False,
    vectors: Annotated[bool, Option("--vectors", help="Add each segment's vector.")] = False,
    key_frames: Annotated[Path | None, Option(metavar="FOLDER", help="Save a frame of each chapter here.")] = None,
    format: Annotated[str, Option(metavar="jsonl|markdown|vtt|youtube", help="All but jsonl give chapters.")] = "jsonl",
    encoder: Encoder = None,
    config: ConfigFile = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Split documents or recordings where the topic changes."""
    from topicflow.segmentation.chapters import as_chapters, check_format, with_format_options
    from topicflow.segmentation.segment import Segmenter
    from topicflow.support.progress import Progress

    if format != "jsonl":
        check_format(format)
    options = {
        "method": method,
        "segments": segments,
        "words": words,
        "minutes": minutes,
        "levels": levels,
        "max_tokens": max_tokens,
        "min_tokens": min_tokens,
        "min_sentences": min_sentences,
        "min_seconds": min_seconds,
        "overlap": overlap,
        "tokenizer": tokenizer,
        "granularity": granularity,
        "structure": not no_structure,
        "titles": not no_titles,
        "vectors": vectors,
        "key_frames": key_frames,
        "clean": clean or None,
        "encoder": encoder,
        "cache": True,
        "config": config,
        "settings": settings,
    }
    segmenter = Segmenter(**with_format_options(options, format))
    # A bar and results on one terminal would write over each other.
    results = segmenter.stream(inputs, Progress(show=not sys.stdout.isatty()))
    if format == "jsonl":
        print_json_lines(results)
    else:
        data_output().write(as_chapters(results, format))


@with_input_flags
def evaluate(
    inputs: Inputs,
    found: Annotated[Path | None, Option(metavar="FILE", help="Score these boundaries, from any tool.")] = None,
    method: SegmentMethod = None,
    min_sentences: MinSentences = None,
    granularity: Granularity = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Score a segmenter on records with `units` and `boundaries`, beside never cutting."""
    from topicflow.segmentation.evaluate import evaluation_rows

    results = evaluation_rows(
        inputs,
        found,
        config=config,
        settings=settings,
        method=method,
        min_sentences=min_sentences,
        granularity=granularity,
        encoder=encoder,
    )
    print_json_lines(results.rows)
