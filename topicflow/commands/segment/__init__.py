"""`segment`: split documents where the topic changes, with no project and no topic model."""

import os
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.notices import warn
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.finding import as_paths

# A lower ceiling would leave hardly any room for text beside the encoder's special tokens.
_LOWEST_TOKEN_CEILING = 4

# Chapters, sections and subsections. Below those, segments would be single sentences.
_LEVELS = (1, 2, 3)


def segment(
    data: Any,
    /,
    *,
    method: str | None = None,
    segments: int | None = None,
    max_tokens: int | None = None,
    words: int | None = None,
    minutes: float | None = None,
    levels: int = 1,
    min_sentences: int | None = None,
    granularity: float | None = None,
    clean: bool | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """Split text where the topic changes.

    Args:
        data: One text, one record with `units`, paths, a list or a DataFrame. A string is always a text here, so
            give a file as a `Path`.
        method: The segmentation method; `attention` by default.
        segments: The exact number of segments for each document.
        max_tokens: The most tokens that a segment may have. It outranks `segments`.
        words: The typical length of a segment in words, in place of `segments`.
        minutes: The same in minutes, for a transcript.
        levels: With 2 or 3, segments are divided again, and each has the `level` of the cut before it.
        min_sentences: The fewest sentences, or given units, that a segment may have.
        granularity: How finely to cut. It is 1 by default; 2 cuts more, and 0.5 less.
        clean: Whether cuts, titles and keywords ignore wrapping and boilerplate. Segments still cover the whole text.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override the other arguments.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        For one text or record, its segments, each with `start`, `end` and `text`. Otherwise one result for each
        document, with `id`, `boundaries` and `segments`.
    """
    named_settings = {
        "segment.method": method,
        "embed.encoder": encoder,
        "segment.min_sentences": min_sentences,
        "segment.granularity": granularity,
        "segment.clean": clean,
    }
    resolved = build_config(config, given(named_settings), input_overrides(columns, settings))
    sizes: dict[str, Any] = {"words": words, "minutes": minutes, "levels": levels}
    results = list(segmented(as_records(data), resolved, segments, max_tokens, Progress(), **sizes))
    if isinstance(data, str | dict):
        return results[0]["segments"]
    return results


def segmented(
    data: Any,
    config: Config,
    segments: int | None,
    max_tokens: int | None,
    progress: Progress,
    *,
    words: int | None = None,
    minutes: float | None = None,
    levels: int = 1,
) -> Iterator[dict[str, Any]]:
    """Read all of `data`, and return an iterator that segments it and gives one result for each document."""
    segments = _whole_number("segments", segments, minimum=1)
    max_tokens = _whole_number("max_tokens", max_tokens, minimum=_LOWEST_TOKEN_CEILING)
    words = _whole_number("words", words, minimum=1)
    _check_sizes(segments, words, minutes, levels)

    # Imported after the checks, so that a mistake is reported without waiting for the heavy libraries.
    from topicflow.commands.segment.chunker import segment_documents
    from topicflow.readers.sources import read_documents
    from topicflow.segmenters.protocol import Limits

    limits = Limits(
        segments=segments,
        max_tokens=max_tokens,
        min_units=config.segment.min_sentences,
        granularity=config.segment.granularity,
        words=words,
        minutes=minutes,
        levels=levels,
    )
    documents = list(read_documents(data, config.input))
    return segment_documents(documents, config, limits, progress)


def as_records(data: Any) -> Any:
    """Wrap one text or one record in a list, so that a string is not read as a path. Other input is unchanged."""
    if isinstance(data, str):
        if as_paths([data]):
            warn(f"{data!r} is read as a text. To read the file of that name, give Path({data!r}).")
        return [{"text": data}]
    if isinstance(data, dict):
        return [data]
    return data


def _check_sizes(segments: int | None, words: int | None, minutes: Any, levels: Any) -> None:
    """Refuse a duration or a number of levels that makes no sense, and two ways of asking for a size."""
    if minutes is not None and not (isinstance(minutes, Real) and float(minutes) > 0):
        raise ConfigError(f"minutes is {minutes!r}. Give a number above 0.")
    if levels not in _LEVELS:
        raise ConfigError(f"levels is {levels!r}. Give 1, 2 or 3.")
    sizes = given({"segments": segments, "words": words, "minutes": minutes})
    if len(sizes) > 1:
        raise ConfigError(f"{' and '.join(sizes)} each set the number of segments. Give only one of them.")


def _whole_number(name: str, value: Any, *, minimum: int) -> int | None:
    """Return an argument as an int, if it was given. Refuse any but a whole number of at least `minimum`."""
    if value is None:
        return None
    if not isinstance(value, Integral) or value < minimum:
        raise ConfigError(f"{name} is {value!r}. Give a whole number of at least {minimum}.")
    return int(value)
