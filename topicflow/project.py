"""A project as the library's users hold it."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.commands.arguments import listed
from topicflow.config import Config, build_config, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs import exports
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Rows, Tables, version_row
from topicflow.pipeline.executors.progress import Progress
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.commands.assign import Fitted
    from topicflow.models.base import TopicModel
    from topicflow.outputs.report.reporter import Reporter


class Project:
    """One version of a project folder: the current one when it was opened, or the one that it last wrote."""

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
        shown = {
            "version",
            "created",
            "action",
            "config",
            "settled",
            "sources",
            "counts",
            "drift",
            "libraries",
            "notices",
        }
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

    def table(
        self,
        name: str,
        *,
        level: str = "topic",
        with_text: bool = False,
        period: str | None = None,
        by: str | None = None,
    ) -> "pd.DataFrame":
        return as_frame(self._rows(name, level=level, with_text=with_text, period=period, by=by))

    def export(self, name: str, file: str | os.PathLike, *, format: str | None = None, **options: Any) -> None:
        """Write a table to a file. `options` are those of `table`."""
        format_name = exports.choose_format(format, Path(file))
        exports.write_file(self._rows(name, **options), Path(file), format_name)

    def assign(self, data: Any, *, settings: dict[str, Any] | None = None, **columns: Any) -> "pd.DataFrame":
        """Topics for other documents, which are not added to the project. `columns` are those of `ingest`."""
        return as_frame(self._assigned(data, input_overrides(columns, settings), Progress()))

    def search(self, query: str, *, top: int = 5) -> "pd.DataFrame":
        """The `top` nearest topics, documents and segments."""
        return as_frame(self._searched(query, top))

    def score(
        self,
        metrics: str | Sequence[str] = (),
        *,
        label: str | None = None,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """Measure the topics afresh; by default with every quick metric. `label` names a column of known labels."""
        from topicflow.commands.score import score_project

        config = self._config(settings or {})
        return as_frame(score_project(self._folder, self._manifest, config, listed(metrics), label, Progress(progress)))

    def explain(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        method: str = "rollout",
        output: str | os.PathLike | None = None,
    ) -> dict[str, Any]:
        """The words that put a text, or the document with this `id`, in its topic. `output` names an HTML heat map."""
        from topicflow.commands.explain.heat_map import write_heat_map
        from topicflow.commands.explain.topic import TopicExplainer

        if (text is None) == (id is None):
            raise ConfigError("Give either a text or the id of a document.")
        explainer = TopicExplainer(self._fitted)
        explained = explainer.explain(explainer.text_of(str(id)) if text is None else text, method)
        if output:
            write_heat_map([explained], Path(output))
        return explained

    def plot(
        self,
        kind: str = "topics",
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
    ) -> Any:
        """A Plotly figure: topics, hierarchy, map, trends, breakdown (needs `by`), document (`id`) or stability."""
        from plotly.graph_objects import Figure

        return Figure(self._reporter().plot(kind, topics=topics, period=period, by=by, id=id))

    def refresh(
        self,
        data: Any = None,
        *,
        prune: bool = False,
        force: bool = False,
        refit: bool = False,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
        **columns: Any,
    ) -> dict[str, Any]:
        """Add new rows and update changed ones; with no `data`, from the recorded sources. Returns a summary."""
        from topicflow.commands.refresh import refresh_project

        overrides, modes = input_overrides(columns, settings), {"prune": prune, "force": force, "refit": refit}
        return self._summary_of(refresh_project(self._folder, data, overrides, Progress(progress), **modes))

    def edit(
        self,
        *,
        rename: Mapping[int, str] | None = None,
        merge: Sequence[Sequence[int]] = (),
        retire: Sequence[int] = (),
        progress: bool = False,
    ) -> dict[str, Any]:
        """Each list in `merge` becomes one topic, with the id of its first. Returns a summary."""
        from topicflow.commands.edit import edit_project

        if not all(isinstance(group, Sequence) for group in merge):
            raise ConfigError(f"merge is {merge!r}. Give a list of groups, such as merge=[[3, 5]].")
        return self._summary_of(edit_project(self._folder, rename or {}, merge, retire, Progress(progress)))

    def rollback(self, version: int | None = None) -> dict[str, Any]:
        """Make an earlier version current again, as a new one. Returns a summary."""
        from topicflow.commands.edit import roll_back

        return self._summary_of(roll_back(self._folder, version))

    def __repr__(self) -> str:
        counts = self._manifest.counts
        return f"<Project {self.path}: {counts['topics']} topics in {counts['documents']} documents>"

    def _repr_html_(self) -> str:
        return self._reporter().summary()

    def _reporter(self) -> "Reporter":
        from topicflow.outputs.report.reporter import Reporter

        return Reporter(Tables(self._folder, self._manifest))

    def _rows(self, name: str, *, with_text: bool = False, **options: Any) -> Rows:
        return Tables(self._folder, self._manifest).get(name, text=with_text, **options)

    def _summary_of(self, written: Manifest | None) -> dict[str, Any]:
        self._manifest, self._loaded = written or self._folder.current(), None
        return self._summary(changed=written is not None)

    def _summary(self, *, changed: bool = True) -> dict[str, Any]:
        manifest = self._manifest
        summary = {"project": str(self.path), "changed": changed} | version_row(manifest) | {"drift": manifest.drift}
        if not changed:
            return summary | dict.fromkeys(("added", "updated", "removed", "moved"), 0) | {"changes": [], "notices": []}
        changes = [row for row in self._rows("changes").rows if row["version"] == manifest.version]
        return summary | {"changes": changes, "notices": manifest.notices}

    def _assigned(self, data: Any, overrides: dict[str, Any], progress: Progress) -> Rows:
        return self._fitted_for(self._config(overrides)).assign(data, progress)

    def _searched(self, query: str, top: int) -> Rows:
        from topicflow.commands.search import search

        return search(self._fitted, query, top)

    def _config(self, overrides: dict[str, Any]) -> Config:
        """The stored settings with changes that cannot alter a text's topic."""
        return build_config(self._manifest.config, overrides).checked_against(build_config(self._manifest.config))

    @property
    def _fitted(self) -> "Fitted":
        return self._loaded or self._fitted_for(self._config({}))

    def _fitted_for(self, config: Config) -> "Fitted":
        from topicflow.commands.assign import Fitted

        if self._loaded is None or self._loaded.config != config:
            self._loaded = Fitted(self._folder, self._manifest, config)
        return self._loaded


def temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="topicflow-"))


def delete_with(project: Project) -> Project:
    """Tie a temporary project's folder to the life of the object."""
    weakref.finalize(project, shutil.rmtree, project.path, ignore_errors=True)
    return project
