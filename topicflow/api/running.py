"""The library's calls for reading a corpus, and for making and opening a project."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress
from topicflow.project import Project, delete_with, temporary_folder
from topicflow.store.folder import ProjectFolder

if TYPE_CHECKING:
    import pandas as pd


def run(
    data: Any,
    output: str | os.PathLike | None = None,
    *,
    config: ConfigSource = None,
    preset: Literal["default", "fast"] | None = None,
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
    resolved = build_config(config, given(named | {"preset": preset}), input_overrides(columns, settings))
    from topicflow.commands.run import run_pipeline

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
