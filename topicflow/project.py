"""A project as the library's users hold it, and the calls that make and open one."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow import approvals
from topicflow.commands.arguments import listed
from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs import exports
from topicflow.outputs.frames import InputIndex, as_frame
from topicflow.outputs.hidden import hidden_counts
from topicflow.outputs.tables import Rows, Tables, version_row
from topicflow.outputs.workbook import WORKBOOK, workbook_sheets
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.python_objects import with_paths_listed
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.commands.assign import Predictor
    from topicflow.models.base import TopicModel
    from topicflow.outputs.report.reporter import Reporter

# The parts of a manifest that mean something to a user. The rest name files.
_INFO_FIELDS = {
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


class Project:
    """One version of a project folder: the current one when it was opened, or the one that it last wrote."""

    def __init__(self, path: str | os.PathLike, *, version: int | None = None) -> None:
        self._folder = ProjectFolder(Path(path).expanduser().absolute())
        self._manifest = self._folder.current() if version is None else self._folder.kept_version(version)
        self._loaded: Predictor | None = None
        self._input_index = InputIndex()

    @property
    def path(self) -> Path:
        """The project's folder."""
        return self._folder.path

    @property
    def info(self) -> dict[str, Any]:
        """The version's number, date, settings, encoder, counts, library versions and notices."""
        return self._manifest.model_dump(include=_INFO_FIELDS)

    @property
    def topics(self) -> "pd.DataFrame":
        """A row for each live topic."""
        return self.table("topics")

    @property
    def documents(self) -> "pd.DataFrame":
        """A row for each input row, with its topic."""
        return self.table("documents")

    @property
    def segments(self) -> "pd.DataFrame":
        """A row for each segment, with its span and topic."""
        return self.table("segments")

    @property
    def scores(self) -> "pd.DataFrame":
        """Each stored metric, overall and by topic."""
        return self.table("scores")

    @property
    def model(self) -> "TopicModel":
        """The fitted estimator. Its rows are in the model's own order, which is not that of the topic ids."""
        return self._predictor.assigner.model

    def table(
        self,
        name: str,
        *,
        level: str = "topic",
        with_text: bool = False,
        period: str | None = None,
        by: str | None = None,
    ) -> "pd.DataFrame":
        """Return one of the tables that docs/reference.md lists.

        Args:
            name: The table.
            level: For `topics`: "theme", "topic" or "subtopic".
            with_text: For `documents` and `segments`: whether to add the text.
            period: For `trends`: the length of a period, such as "week".
            by: For `trends`: a metadata column to group by.
        """
        frame = as_frame(self._rows(name, level=level, with_text=with_text, period=period, by=by))
        return self._input_index.applied_to(frame) if name == "documents" else frame

    def export(self, name: str, file: str | os.PathLike, *, format: str | None = None, **options: Any) -> None:
        """Write a table to a file, or as "workbook" the main three to Excel. `options` are those of `table`."""
        path = Path(file).expanduser()
        format_name = exports.choose_format(format, path)
        if name != WORKBOOK:
            exports.write_file(self._rows(name, **options), path, format_name, title=name)
        elif format_name == "xlsx":
            exports.write_sheets(workbook_sheets(Tables(self._folder, self._manifest), **options), path)
        else:
            raise ConfigError(f"A workbook is an Excel file, which {path.name} is not. End its name with .xlsx.")

    def assign(
        self, data: Any, *, keep_index: bool | None = None, settings: dict[str, Any] | None = None, **columns: Any
    ) -> "pd.DataFrame":
        """Give topics to other documents, which are not added to the project.

        `keep_index` and `columns` are those of `ingest`.
        """
        assigned = as_frame(self._assigned(data, input_overrides(columns, settings), Progress()))
        return InputIndex.of(data, keep_index).applied_to(assigned)

    def search(self, query: str, *, top: int = 5) -> "pd.DataFrame":
        """Return the `top` topics, documents and segments that are nearest to a query."""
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
        from topicflow.commands.score.project import score_project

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
        """Find the words that put a text, or the document with this `id`, in its topic. `output` names a heat map."""
        from topicflow.commands.explain.heat_map import write_heat_map
        from topicflow.commands.explain.topic import TopicExplainer

        if (text is None) == (id is None):
            raise ConfigError("Give either a text or the id of a document.")
        explainer = TopicExplainer(self._predictor)
        if text is None:
            text = explainer.text_of(str(id))
        explained = explainer.explain(text, method)
        if output:
            write_heat_map([explained], Path(output).expanduser())
        return explained

    def explain_cleaning(self, text: str | None = None, *, id: str | None = None) -> dict[str, Any]:
        """Find the spans that are hidden of a text, or of the document with this `id`, and what is left of it."""
        from topicflow.commands.explain.cleaning import explain_cleaning, stored_document

        if (text is None) == (id is None):
            raise ConfigError("Give either a text or the id of a document.")
        if text is not None:
            return explain_cleaning(self._folder, self._manifest, text, has_turns=False)
        document = stored_document(self._folder, self._manifest, str(id))
        has_turns = document["unit_starts"] is not None
        return explain_cleaning(self._folder, self._manifest, document["text"], has_turns=has_turns)

    def plot(
        self,
        kind: str = "topics",
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
    ) -> Any:
        """Draw a Plotly figure: topics, hierarchy, map, trends, breakdown (`by`), document (`id`) or stability."""
        from plotly.graph_objects import Figure

        return Figure(self._reporter().plot(kind, topics=topics, period=period, by=by, id=id))

    def refresh(
        self,
        data: Any = None,
        *,
        prune: bool = False,
        force: bool = False,
        refit: bool = False,
        digest: str | os.PathLike | None = None,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
        **columns: Any,
    ) -> dict[str, Any]:
        """Add new rows and update changed ones; with no `data`, from the recorded sources. Returns a summary.

        `digest` names a Markdown file to write, which says what is new and what is growing.
        """
        from topicflow.commands.digest import write_digest
        from topicflow.commands.refresh import refresh_project

        overrides = input_overrides(columns, settings)
        written = refresh_project(
            self._folder, with_paths_listed(data), overrides, Progress(progress), prune=prune, force=force, refit=refit
        )
        summary = self._advance_to(written)
        if digest:
            write_digest(Tables(self._folder, self._manifest), Path(digest).expanduser(), changed=summary["changed"])
        return summary

    def edit(
        self,
        *,
        rename: Mapping[int, str] | None = None,
        merge: Sequence[Sequence[int]] = (),
        retire: Sequence[int] = (),
        split: Mapping[int, int | None] | Sequence[int] = (),
        move: Mapping[str, int] | None = None,
        unmove: str | Sequence[str] = (),
        ignore: Sequence[int] = (),
        unignore: Sequence[int] = (),
        new_topic: str | None = None,
        search: str | None = None,
        documents: str | Sequence[str] = (),
        exact: bool = False,
        learn: bool = False,
        from_file: str | os.PathLike | None = None,
        undo: bool = False,
        forget: str | Sequence[str] = (),
        name_afresh: bool = False,
        dry_run: bool = False,
        progress: bool = False,
    ) -> dict[str, Any]:
        """Correct the topics as one new version, and return a summary. docs/editing.md describes each argument."""
        from topicflow.commands.edit import carry_out, request

        edits = request.Edits(
            rename=rename or {},
            merge=merge,
            retire=retire,
            split=request.as_splits(split),
            move={} if move is None else request.as_moves(move),
            unmove=request.as_document_ids(unmove),
            ignore=request.as_topic_ids(ignore),
            unignore=request.as_topic_ids(unignore),
            new_topics=request.as_new_topics(new_topic, search, request.as_document_ids(documents), exact=exact),
            learn=learn,
        )
        file = None if from_file is None else Path(from_file).expanduser()
        wanted = request.Request(edits, file, undo, request.as_document_ids(forget), name_afresh, dry_run)
        outcome = carry_out(self._folder, wanted, Progress(progress))
        return self._advance_to(outcome.written) | outcome.summary

    def review(
        self, count: int = 100, *, topic: int | None = None, among: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """Return the documents most worth checking, best first: of one `topic`, or `among` some ids, or of all."""
        return as_frame(self._for_review(count, topic, among))

    def rollback(self, version: int | None = None) -> dict[str, Any]:
        """Make an earlier version current again, as a new one. Returns a summary."""
        from topicflow.commands.rollback import roll_back

        return self._advance_to(roll_back(self._folder, version))

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the loaded models, so that a project can be sent to another process."""
        return vars(self) | {"_loaded": None}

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

    def _advance_to(self, written: Manifest | None) -> dict[str, Any]:
        """Move to the version that a command wrote, or else to the current one, and return the summary."""
        self._manifest = written or self._folder.current()
        if written and written.action != "edit":  # Any other command may change the rows.
            self._input_index = InputIndex()
        self._loaded = None
        return self._summary(changed=written is not None)

    def _summary(self, *, changed: bool = True) -> dict[str, Any]:
        """Return what the last command did, in the form that schedulers read."""
        manifest = self._manifest
        summary = {"project": str(self.path), "changed": changed} | version_row(manifest) | {"drift": manifest.drift}
        if not changed:
            return summary | dict.fromkeys(("added", "updated", "removed", "moved"), 0) | {"changes": [], "notices": []}
        changes = [row for row in self._rows("changes").rows if row["version"] == manifest.version]
        summary["hidden"] = hidden_counts(self._folder, manifest)
        return summary | {"changes": changes, "notices": manifest.notices}

    def _assigned(self, data: Any, overrides: dict[str, Any], progress: Progress) -> Rows:
        return self._predictor_for(self._config(overrides)).assign(data, progress)

    def _for_review(self, count: int, topic: int | None, among: Sequence[str] | None = None) -> Rows:
        from topicflow.commands.review import documents_to_review

        return documents_to_review(self._predictor, count, topic, among)

    def _searched(self, query: str, top: int) -> Rows:
        from topicflow.commands.search import search

        return search(self._predictor, query, top)

    def _config(self, overrides: dict[str, Any]) -> Config:
        """Return the stored settings with these changes, refusing any that could alter a text's topic."""
        approvals.grant_settings(overrides)
        return build_config(self._manifest.config, overrides).checked_against(build_config(self._manifest.config))

    @property
    def _predictor(self) -> "Predictor":
        return self._loaded or self._predictor_for(self._config({}))

    def _predictor_for(self, config: Config) -> "Predictor":
        """Return the loaded model, loading it again if the settings have changed."""
        from topicflow.commands.assign import Predictor

        if self._loaded is None or self._loaded.config != config:
            self._loaded = Predictor(self._folder, self._manifest, config)
        return self._loaded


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
    keep_index: bool | None = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> Project:
    """Find the topics of paths, a list of texts or records, or a DataFrame.

    With no `output`, the project lies in a temporary folder for as long as the result is in use.
    With `keep_index`, its `documents` have the index of the DataFrame or Series that was given.
    `settings` holds dotted keys, as `--set` does. `columns` are those of `ingest`.
    """
    named_settings = {
        "preset": preset,
        "model.name": model,
        "model.topics": topics,
        "embed.encoder": encoder,
        "segment.enabled": segment,
    }
    resolved = build_config(config, given(named_settings), input_overrides(columns, settings))

    from topicflow.commands.run import run_project

    data = with_paths_listed(data)
    path = Path(output).expanduser() if output else Path(tempfile.mkdtemp(prefix="topicflow-"))
    try:
        run_project(data, ProjectFolder(path), resolved, Progress(progress))
    except BaseException:
        if not output:
            shutil.rmtree(path, ignore_errors=True)
        raise
    project = Project(path)
    project._input_index = InputIndex.of(data, keep_index)
    if not output:
        weakref.finalize(project, _delete_temporary, path, os.getpid())
    return project


def _delete_temporary(path: Path, owner: int) -> None:
    """Delete a temporary project, unless this is a forked child of the process that made it."""
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


def load(path: str | os.PathLike, *, version: int | None = None) -> Project:
    """Open the current version of a project folder, or an earlier `version` that it keeps."""
    return Project(path, version=version)
