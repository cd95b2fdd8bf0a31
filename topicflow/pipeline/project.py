"""A project as the library's users hold it."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.pipeline import exporting
from topicflow.pipeline.config import Config, build_config, input_overrides
from topicflow.pipeline.progress import Progress
from topicflow.pipeline.tables import Rows, Tables
from topicflow.store.folder import ProjectFolder

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.models.base import TopicModel
    from topicflow.pipeline.querying import Fitted


class Project:
    """One version of a project folder: the one that was current when it was opened. `run` and `load` return it."""

    def __init__(self, path: str | os.PathLike) -> None:
        self._folder = ProjectFolder(Path(path).expanduser().absolute())
        self._manifest = self._folder.current()
        self._loaded: Fitted | None = None

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def info(self) -> dict[str, Any]:
        """The version's number, date, settings, encoder, counts, library versions and notices."""
        shown = {"version", "created", "action", "config", "settled", "sources", "counts", "libraries", "notices"}
        return self._manifest.model_dump(include=shown)

    @property
    def topics(self) -> "pd.DataFrame":
        return self.table("topics")

    @property
    def documents(self) -> "pd.DataFrame":
        return self.table("documents")

    @property
    def segments(self) -> "pd.DataFrame":
        return self.table("segments")

    @property
    def scores(self) -> "pd.DataFrame":
        return self.table("scores")

    @property
    def model(self) -> "TopicModel":
        """The fitted estimator. Its rows are in the model's own order, which is not that of the topic ids."""
        return self._fitted.assigner.model

    def table(self, name: str, *, level: str = "topic", with_text: bool = False) -> "pd.DataFrame":
        return as_frame(self._rows(name, level=level, with_text=with_text))

    def export(self, name: str, file: str | os.PathLike, *, format: str | None = None, **options: Any) -> None:
        """Write a table to a file. `options` are those of `table`."""
        format_name = exporting.choose_format(format, Path(file))
        exporting.write_file(self._rows(name, **options), Path(file), format_name)

    def assign(self, data: Any, *, settings: dict[str, Any] | None = None, **columns: Any) -> "pd.DataFrame":
        """Topics for other documents, which are not added to the project. `columns` are those of `ingest`."""
        return as_frame(self._assigned(data, input_overrides(columns, settings), Progress()))

    def search(self, query: str, *, top: int = 5) -> "pd.DataFrame":
        """The `top` nearest topics, documents and segments."""
        return as_frame(self._searched(query, top))

    def __repr__(self) -> str:
        counts = self._manifest.counts
        return f"<Project {self.path}: {counts['topics']} topics in {counts['documents']} documents>"

    def _rows(self, name: str, *, level: str = "topic", with_text: bool = False) -> Rows:
        return Tables(self._folder, self._manifest).get(name, level=level, text=with_text)

    def _assigned(self, data: Any, overrides: dict[str, Any], progress: Progress) -> Rows:
        return self._fitted_for(self._config(overrides)).assign(data, progress)

    def _searched(self, query: str, top: int) -> Rows:
        from topicflow.pipeline.searching import search

        return search(self._fitted, query, top)

    def _config(self, overrides: dict[str, Any]) -> Config:
        """The stored settings with changes that cannot alter a text's topic."""
        return build_config(self._manifest.config, overrides).checked_against(build_config(self._manifest.config))

    @property
    def _fitted(self) -> "Fitted":
        return self._loaded or self._fitted_for(self._config({}))

    def _fitted_for(self, config: Config) -> "Fitted":
        from topicflow.pipeline.querying import Fitted

        if self._loaded is None or self._loaded.config != config:
            self._loaded = Fitted(self._folder, self._manifest, config)
        return self._loaded


def temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="topicflow-"))


def delete_with(project: Project) -> Project:
    """Tie a temporary project's folder to the life of the object."""
    weakref.finalize(project, shutil.rmtree, project.path, ignore_errors=True)
    return project


def as_frame(table: Rows) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(table.rows), columns=table.columns)
    # Left alone, one skipped row would turn every id into a float.
    return frame.astype({name: "Int64" for name in ("topic", "theme", "subtopic", "start", "end") if name in frame})
