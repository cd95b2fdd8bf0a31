"""The library's calls for splitting documents, which need no project."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs.chapters import as_chapters, check_format
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def segment(
    data: Any,
    /,
    *,
    method: str | None = None,
    segments: int | None = None,
    max_tokens: int | None = None,
    min_sentences: int | None = None,
    granularity: float | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """Split where the topic changes.

    One text, or one record with `units`, gives its segments. Paths, a list or a DataFrame give one result per
    document, each with `id`, `boundaries` and `segments`. A string is always a text here; give a file as a `Path`.
    """
    named: dict[str, Any] = {"segment.method": method, "embed.encoder": encoder}
    named |= {"segment.min_sentences": min_sentences, "segment.granularity": granularity}
    resolved = build_config(config, given(named), input_overrides(columns, settings))
    results = list(segmented(_as_records(data), resolved, segments, max_tokens, Progress()))
    return results[0]["segments"] if isinstance(data, str | dict) else results


def chapters(data: Any, /, *, format: str = "markdown", **options: Any) -> str:
    """The segments as Markdown, or as WebVTT (`format="vtt"`). `data` and `options` are those of `segment`."""
    check_format(format)
    return as_chapters(segment(_as_records(data), **options), format)


def evaluate(data: Any, /, *, found: Any = None, **options: Any) -> "pd.DataFrame":
    """Pk, WindowDiff, F1 and boundary similarity on records with `units` and `boundaries`, beside never cutting.

    `found` is another tool's results: records, or a file of them, with `boundaries`. `options` are those of `segment`.
    """
    return as_frame(evaluated(data, found, **options))


def evaluated(data: Any, found: Any, **options: Any) -> Rows:
    from topicflow.commands.evaluate import evaluate_boundaries, labelled_records
    from topicflow.readers.json_records import read_json
    from topicflow.readers.sources import read_documents

    config = build_config(
        options.get("config"), given({"segment.method": options.get("method")}), options.get("settings")
    )
    documents = list(read_documents(data, config.input))
    records = labelled_records(documents)
    if found is None:
        return evaluate_boundaries(documents, {config.segment.method: segment(records, **options)})
    if isinstance(found, str | os.PathLike):
        return evaluate_boundaries(documents, {str(found): [r.fields for r in read_json(Path(found), config.input)]})
    return evaluate_boundaries(documents, {"found": found})


def explain_boundaries(
    data: Any,
    /,
    *,
    output: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """For each cut, the attention between the sentences around it. `output` names an HTML file for a heat map."""
    from topicflow.commands import explain as explaining
    from topicflow.readers.sources import read_documents

    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))
    explained = list(explaining.explain_boundaries(list(read_documents(_as_records(data), resolved.input)), resolved))
    if output:
        explaining.write_heat_map(explained, Path(output))
    return explained


def _as_records(data: Any) -> Any:
    return [{"text": data}] if isinstance(data, str) else [data] if isinstance(data, dict) else data


def segmented(
    data: Any, config: Config, segments: int | None, max_tokens: int | None, progress: Progress
) -> Iterator[dict[str, Any]]:
    for name, value, least in ("segments", segments, 1), ("max_tokens", max_tokens, 4):
        if value is not None and not (isinstance(value, int) and value >= least):
            raise ConfigError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    from topicflow.commands.segment import segment_documents
    from topicflow.readers.sources import read_documents
    from topicflow.segmenters.protocol import Limits

    limits = Limits(segments, max_tokens, config.segment.min_sentences, config.segment.granularity)
    return segment_documents(list(read_documents(data, config.input)), config, limits, progress)
