"""A project as the library's users hold it, and the calls that make and open one."""

import os
import tempfile
import weakref
from pathlib import Path
from typing import Any, Literal

from topicflow.config import ConfigSource, build_config, given, input_overrides
from topicflow.pipeline.executors.progress import Progress
from topicflow.project.changes import Changes
from topicflow.project.queries import Queries
from topicflow.project.results import Results
from topicflow.project.state import delete_temporary
from topicflow.readers.python_objects import with_paths_listed
from topicflow.store.folder import ProjectFolder
from topicflow.written import working_on


class Project(Results, Queries, Changes):
    """One version of a project folder: the current one when it was opened, or the one that it last wrote."""

    def __repr__(self) -> str:
        counts = self._manifest.counts
        return f"<Project {self.path}: {counts['topics']} topics in {counts['documents']} documents>"


def run(
    data: Any,
    output: str | os.PathLike | None = None,
    *,
    config: ConfigSource = None,
    preset: Literal["default", "fast"] | None = None,
    model: str | None = None,
    topics: int | Literal["auto"] | None = None,
    encoder: str | os.PathLike | None = None,
    embeddings: Any = None,
    from_column: str | None = None,
    segment: bool | None = None,
    force: bool = False,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> Project:
    """Find the topics of paths, a list of texts or records, or a DataFrame.

    With no `output`, the project lies in a temporary folder for as long as the result is in use.
    `embeddings` are your own vectors, one to a row. `from_column` names a column of your own groups.
    Its `documents` have the index of the DataFrame or Series that was given.
    With `force`, it goes on even if most of an existing project's rows are thrown away, or ids look reused.
    `settings` holds dotted keys, as `--set` does. `columns` are those of `ingest`.
    """
    if embeddings is not None and segment is None:
        segment = False
    named_settings = {
        "preset": preset,
        "model.name": model,
        "model.topics": topics,
        "model.from_column": from_column,
        "embed.encoder": encoder,
        "segment.enabled": segment,
    }
    resolved = build_config(config, given(named_settings), input_overrides(columns, settings))

    from topicflow.pipeline.run import run_project

    data = with_paths_listed(data)
    path = Path(output).expanduser() if output else Path(tempfile.mkdtemp(prefix="topicflow-"))
    try:
        with working_on(path):
            run_project(data, ProjectFolder(path), resolved, Progress(progress), embeddings, force=force)
    except BaseException:
        if not output:
            delete_temporary(path, os.getpid())
        raise
    project = Project(path)
    project._follow_index(data, resolved.input, is_all=True)
    if not output:
        weakref.finalize(project, delete_temporary, path, os.getpid())
    return project


def load(path: str | os.PathLike, *, version: int | None = None) -> Project:
    """Open the current version of a project folder, or an earlier `version` that it keeps."""
    return Project(path, version=version)
