"""The library's entry points. Heavy modules are imported only by the calls that need them."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow.errors import ConfigError
from topicflow.pipeline.config import Config, build_config, given, input_overrides
from topicflow.pipeline.progress import Progress
from topicflow.pipeline.project import Project, as_frame, delete_with, temporary_folder
from topicflow.pipeline.tables import Rows
from topicflow.store.folder import ProjectFolder

if TYPE_CHECKING:
    import pandas as pd

ConfigSource = str | os.PathLike | Mapping[str, Any] | None


def run(
    data: Any,
    output: str | os.PathLike | None = None,
    *,
    config: ConfigSource = None,
    model: str | None = None,
    topics: int | Literal["auto"] | None = None,
    encoder: str | os.PathLike | None = None,
    segment: bool | None = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> Project:
    """Find the topics of paths, a list of texts or records, or a DataFrame.

    With no `output`, the project lies in a temporary folder for as long as the result is in use.
    `settings` holds dotted keys, as `--set` does. `columns` are those of `ingest`.
    """
    named = {"model.name": model, "model.topics": topics, "embed.encoder": encoder, "segment.enabled": segment}
    resolved = build_config(config, given(named), input_overrides(columns, settings))
    from topicflow.pipeline.running import run_pipeline

    path = Path(output).expanduser() if output else temporary_folder()
    try:
        run_pipeline(data, ProjectFolder(path), resolved, Progress(progress))
    except BaseException:
        if not output:
            shutil.rmtree(path, ignore_errors=True)
        raise
    return Project(path) if output else delete_with(Project(path))


def load(path: str | os.PathLike) -> Project:
    """Open the current version of a project folder."""
    return Project(path)


def ingest(data: Any, *, settings: dict[str, Any] | None = None, **columns: Any) -> "pd.DataFrame":
    """The documents as the other calls would read them. `columns`: `text`, `id`, `date`, `split`."""
    return as_frame(ingested(data, build_config(None, input_overrides(columns, settings))))


def ingested(data: Any, config: Config) -> Rows:
    from topicflow.readers.sources import read_documents

    columns = ["id", "text", "date", "meta"]
    documents = read_documents(data, config.input)
    return Rows(columns, ({name: getattr(document, name) for name in columns} for document in documents))


def segment(
    data: Any,
    /,
    *,
    method: str | None = None,
    segments: int | None = None,
    max_tokens: int | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **columns: Any,
) -> list[dict[str, Any]]:
    """Split where the topic changes.

    One text, or one record with `units`, gives its segments. Paths, a list or a DataFrame give one result per
    document, each with `id`, `boundaries` and `segments`. A string is always a text here; give a file as a `Path`.
    """
    named = {"segment.method": method, "embed.encoder": encoder}
    resolved = build_config(config, given(named), input_overrides(columns, settings))
    single = isinstance(data, str | dict)
    records = [{"text": data} if isinstance(data, str) else data] if single else data
    results = list(segmented(records, resolved, segments, max_tokens, Progress()))
    return results[0]["segments"] if single else results


def segmented(
    data: Any, config: Config, segments: int | None, max_tokens: int | None, progress: Progress
) -> Iterator[dict[str, Any]]:
    for name, value, least in ("segments", segments, 1), ("max_tokens", max_tokens, 4):
        if value is not None and not (isinstance(value, int) and value >= least):
            raise ConfigError(f"{name} is {value!r}. Give a whole number of at least {least}.")
    from topicflow.pipeline.chunking import segment_documents
    from topicflow.readers.sources import read_documents
    from topicflow.segmenters.protocol import Limits

    limits = Limits(segments, max_tokens, config.segment.min_sentences, config.segment.granularity)
    return segment_documents(list(read_documents(data, config.input)), config, limits, progress)
