"""`Project`, and the calls that make and open one. Each method hands its work to the feature that does it."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides, listed
from topicflow.embed.outside import hold, is_object
from topicflow.errors import ConfigError
from topicflow.exports.digest import digest_of, write_digest
from topicflow.exports.export import Options, build_table, methods_of, write_table, write_to_address
from topicflow.exports.frames import InputIndex, Matrix, as_frame, index_of, with_input_index
from topicflow.exports.hidden import hidden_counts
from topicflow.exports.tables import Rows, Tables, version_row
from topicflow.exports.writing import PROSE_SUFFIXES, check_suffix
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import as_paths
from topicflow.readers.sources import with_paths_listed
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder, delete_temporary
from topicflow.store.manifest import Manifest
from topicflow.support.addresses import Address, as_path, is_database
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.support.written import check_output, working_on

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.coding.audit.auditing import Outcome, Request
    from topicflow.models.base import TopicModel
    from topicflow.pipeline.assign import Predictor
    from topicflow.report.reporter import Reporter

# What a change did, in the form that docs/refreshing.md describes.
Summary = dict[str, Any]

# The parts of a manifest that mean something to a user. The rest name files.
_INFO_FIELDS = {
    "version",
    "created",
    "action",
    "config",
    "resolved",
    "sources",
    "counts",
    "drift",
    "libraries",
    "notices",
}

# These have a row for each document: always, or where each document is one segment of one topic.
_TABLES_BY_DOCUMENT = ("documents", "document-topic", "vectors", "segments", "shares", "map")


class Project:
    """One version of a project folder: the current one when it was opened, or the one that it last wrote."""

    def __init__(self, path: str | os.PathLike, *, version: int | None = None, encoder: Any = None) -> None:
        self._folder = ProjectFolder(Path(path).expanduser().absolute())
        self._manifest = self._folder.current() if version is None else self._folder.kept_version(version)
        self._loaded: Predictor | None = None
        self._model: TopicModel | None = None
        self._input_index: InputIndex | None = None
        _, self._encoder_object = hold(encoder)
        if encoder is not None and not (self._encoder_object and is_object(self._manifest.config["embed"]["encoder"])):
            raise ConfigError("`encoder` is for the object that a project was fitted with. Leave it out.")

    def __repr__(self) -> str:
        counts = self._manifest.counts
        return f"<Project {self.path}: {counts['topics']} topics in {counts['documents']} documents>"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the loaded models, so that a project can be sent to another process."""
        return vars(self) | {"_loaded": None, "_model": None}

    def _repr_html_(self) -> str:
        return self._reporter().summary()

    # Results.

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
    def mentions(self) -> "pd.DataFrame":
        """A row for each document and each topic that it speaks of, with the span and sentiment of those words."""
        return self.table("mentions")

    @property
    def scores(self) -> "pd.DataFrame":
        """Each stored metric, overall and by topic."""
        return self.table("scores")

    @property
    def model(self) -> "TopicModel":
        """The project as a fitted estimator, in which topic `i` is row `i` and column `i`."""
        from topicflow.pipeline.project_model import ProjectModel

        if self._model is None:
            self._model = ProjectModel.of_version(self._tables())
        return self._model

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section, with its references."""
        return methods_of(self._tables())

    @property
    def digest(self) -> str:
        """What this version changed, in Markdown."""
        return digest_of(self._tables())

    def table(
        self,
        name: str,
        *,
        level: str = "topic",
        with_text: bool = False,
        period: str | None = None,
        by: str | None = None,
        formula: str | None = None,
        cluster: str | None = None,
        groups: Sequence[str] | None = None,
        top: int | None = None,
        sentiment: str | None = None,
    ) -> "pd.DataFrame":
        """Return one of the tables that docs/reference.md lists.

        Args:
            name: The table.
            level: For `topics`: "theme", "topic" or "subtopic".
            with_text: For `documents` and `segments`: whether to add the text.
            period: For `trends`: the length of a period, such as "week".
            by: For `trends` and `contrast`: a metadata column to group by. For `outcomes`: the one to average.
            formula: For `effects`: the columns that the shares depend on, such as "party + s(date)".
            cluster: For intervals and tests: a column whose documents are not independent, in place of the one found.
            groups: For `contrast`: the values of `by` to compare.
            top: For `terms` and `contrast`: how many terms to list.
            sentiment: For `trends`, `effects` and `outcomes`: count only the mentions with this sentiment, or "any".
        """
        options = Options(level, with_text, period, by, formula, cluster, groups, top, sentiment)
        table = build_table(self._tables(), name, options)
        frame = table.as_frame() if isinstance(table, Matrix) else as_frame(table)
        if self._input_index and name in _TABLES_BY_DOCUMENT and frame["id"].is_unique:
            return self._input_index.applied_to(frame)
        return frame

    def export(
        self,
        name: str,
        file: str | os.PathLike,
        *,
        format: str | None = None,
        table: str | None = None,
        force: bool = False,
        **options: Any,
    ) -> None:
        """Write a table to a file or an address, or as "workbook" the main three to Excel.

        In a database it becomes `table`, by default `topicflow_NAME`. `force` replaces a table or an object that
        topicflow did not write. `options` are those of `Project.table`.
        """
        target = as_path(file)
        if table and not is_database(target):
            raise ConfigError("--table names a table in a database. Give its address with -o, or leave --table out.")
        if isinstance(target, Address):
            write_to_address(self._tables(), name, target, format, Options(**options), table, force)
            return
        with working_on(self.path):
            codebook = self._manifest.config["model"].get("codebook")
            check_output(Path(file), [*self._manifest.source_paths, *([Path(codebook)] if codebook else [])])
            write_table(self._tables(), name, Path(file).expanduser(), format, Options(**options))

    def plot(
        self,
        kind: str = "topics",
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
        formula: str | None = None,
        cluster: str | None = None,
        term: str | None = None,
    ) -> Any:
        """Draw a Plotly figure.

        The kinds are topics, hierarchy, map, stability, trends (`topics`, `period`), breakdown (`by`), document (`id`),
        outcomes (`by`, `cluster`) and effects (`formula`, `cluster`, and the `term` to draw if not the first).
        """
        from plotly.graph_objects import Figure

        figure = self._reporter().plot(
            kind, topics=topics, period=period, by=by, id=id, formula=formula, cluster=cluster, term=term
        )
        return Figure(figure)

    # Questions to the model, which change nothing.

    def assign(
        self,
        data: Any,
        *,
        embeddings: Any = None,
        settings: dict[str, Any] | None = None,
        **columns: Any,
    ) -> "pd.DataFrame":
        """Give topics to other documents, which are not added to the project.

        `embeddings` are their vectors, for a project that was fitted on your own.
        `columns` are those of `ingest`.
        """
        overrides = input_overrides(columns, settings)
        assigned = as_frame(self._assigned(data, overrides, Progress(), embeddings))
        return with_input_index(assigned, data, self._predictor.config.input)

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
        from topicflow.evaluation.score_project import score_project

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
        from topicflow.evaluation.explain.topic import explain_topic

        return explain_topic(self._predictor, text, id, method, Path(output).expanduser() if output else None)

    def explain_cleaning(self, text: str | None = None, *, id: str | None = None) -> dict[str, Any]:
        """Find the spans that are hidden of a text, or of the document with this `id`, and what is left of it."""
        from topicflow.evaluation.explain.cleaning import explain_cleaning

        return explain_cleaning(self._folder, self._manifest, text, id)

    def explain_attention(self, *, output: str | os.PathLike | None = None, progress: bool = False) -> "pd.DataFrame":
        """Measure how much each two topics' keywords attend to each other. `output` names a heat map."""
        return as_frame(self._attention(output, Progress(progress)))

    def review(
        self, count: int = 100, *, topic: int | None = None, among: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """Return the documents most worth checking, best first: of one `topic`, or `among` some ids, or of all."""
        return as_frame(self._for_review(count, topic, among))

    def audit(
        self,
        output: str | os.PathLike | None = None,
        *,
        size: int | None = None,
        seed: int | None = None,
        from_file: str | os.PathLike | None = None,
        column: str | None = None,
        blank_is_none: bool = False,
        apply: bool = False,
    ) -> "pd.DataFrame":
        """Return each code's precision and recall with 95% intervals, by the answers so far. With none, it is empty.

        Args:
            output: A workbook or CSV file to write the sample to, for someone to tick.
            size: How many documents to draw. Answers are kept.
            seed: Another seed draws another sample.
            from_file: The ticked sample, or with `column`, any table of ids or texts with their true codes.
            column: The column of true codes, in `from_file` or else in the project's metadata.
            blank_is_none: Whether a blank cell of that column means no code, and not that it is unlabelled.
            apply: Whether to move the documents whose main topic the answers correct, as a new version.
        """
        from topicflow.coding.audit.auditing import Request

        output, from_file = (Path(path).expanduser() if path else None for path in (output, from_file))
        figures = self._audit(Request(output, size, seed, from_file, column, blank_is_none), apply=apply).figures
        for note in figures.notes:
            notify(note)
        return as_frame(figures.table)

    # Changes. Each writes a new version, moves to it, and returns a summary.

    def refresh(
        self,
        data: Any = None,
        *,
        prune: bool = False,
        force: bool = False,
        refit: bool = False,
        digest: str | os.PathLike | None = None,
        embeddings: Any = None,
        codebook: str | os.PathLike | None = None,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
        **columns: Any,
    ) -> Summary:
        """Add new rows and update changed ones; with no `data`, from the recorded sources. Returns a summary.

        `digest` names a Markdown file to write, which says what is new and what is growing.
        `embeddings` are the rows' vectors, for a project that was fitted on your own.
        `codebook` is the file that takes the place of the project's. Its own is read again in any case.
        """
        from topicflow.pipeline.refresh import refresh_project

        overrides = input_overrides(columns, settings) | given({"model.codebook": codebook})
        data = with_paths_listed(data)
        with working_on(self.path):
            if digest:
                check_suffix(Path(digest), "the digest", PROSE_SUFFIXES)
                check_output(Path(digest), [*(as_paths(data) or []), *self._manifest.source_paths])
            written = refresh_project(
                self._folder,
                data,
                overrides,
                Progress(progress),
                prune=prune,
                force=force,
                refit=refit,
                embeddings=embeddings,
            )
            summary = self._advance_to(written)
            self._remember_index(data, build_config(self._manifest.config, overrides).input, is_all=False)
            if digest:
                write_digest(self._tables(), Path(digest), changed=summary["changed"])
        return summary

    def rollback(self, version: int | None = None) -> Summary:
        """Make an earlier version current again, as a new one. Returns a summary."""
        from topicflow.editing.rollback import roll_back

        return self._advance_to(roll_back(self._folder, version))

    def edit(
        self,
        *,
        merge: Sequence[Sequence[int]] = (),
        retire: int | Iterable[int] = (),
        ignore: int | Iterable[int] = (),
        unignore: int | Iterable[int] = (),
        accept: int | Iterable[int] = (),
        rename: Mapping[int, str] | None = None,
        split: Mapping[int, int | None] | Iterable[int] = (),
        remove_boundary: str | Iterable[str] = (),
        shift_boundary: Mapping[str, int] | None = None,
        add_boundary: str | Iterable[str] = (),
        new_topic: str | None = None,
        search: str | None = None,
        documents: str | Iterable[str] = (),
        within: str | Iterable[str] = (),
        exact: bool = False,
        unmove: str | Iterable[str] = (),
        move: Mapping[str, int] | None = None,
        learn: bool = False,
        from_file: str | os.PathLike | None = None,
        undo: bool = False,
        redo: bool = False,
        name_afresh: bool = False,
        forget: str | Iterable[str] = (),
        dry_run: bool = False,
        progress: bool = False,
    ) -> Summary:
        """Make several edits as one version, as in `edit(rename={0: "Fees"}, merge=[[1, 2]], move={"T7": 0})`.

        Each keyword does what the method of that name does; `from_file` is `import_edits`. `search`, `documents` and
        `exact` go with `new_topic`. `undo`, `redo`, `name_afresh` and `forget` each stand alone.
        A passage or a mention is "ID@START-END", and a boundary "ID@OFFSET". `search` looks only `within` any given.
        With `dry_run`, here and in those methods, nothing changes and the summary says what would.
        """
        keywords = {name: value for name, value in locals().items() if name not in ("self", "progress")}
        from topicflow.editing.edit import edit_project

        outcome = edit_project(self._folder, Progress(progress), **keywords)
        return self._advance_to(outcome.written) | outcome.summary

    def rename(self, topic: int, name: str, *, dry_run: bool = False) -> Summary:
        """Give a topic your own name, which it keeps through refreshes and refits."""
        return self.edit(rename={topic: name}, dry_run=dry_run)

    def merge(self, topics: Iterable[int], *, dry_run: bool = False) -> Summary:
        """Make one topic of several. It has the id of the first."""
        return self.edit(merge=[listed(topics)], dry_run=dry_run)

    def split(self, topic: int, parts: int | None = None, *, dry_run: bool = False) -> Summary:
        """Divide a topic into this many parts, or into its subtopics. The largest keeps the id."""
        return self.edit(split={topic: parts}, dry_run=dry_run)

    def retire(self, topics: int | Iterable[int], *, dry_run: bool = False) -> Summary:
        """End a topic, or several. Their texts go to the next best."""
        return self.edit(retire=topics, dry_run=dry_run)

    def ignore(self, topics: int | Iterable[int], *, dry_run: bool = False) -> Summary:
        """Leave a topic, or several, out of headlines and trends. They keep their texts."""
        return self.edit(ignore=topics, dry_run=dry_run)

    def unignore(self, topics: int | Iterable[int], *, dry_run: bool = False) -> Summary:
        """Count an ignored topic, or several, again."""
        return self.edit(unignore=topics, dry_run=dry_run)

    def move(self, documents: str | Iterable[str], topic: int, *, dry_run: bool = False) -> Summary:
        """Put documents, passages or mentions in a topic, with every copy. Give their places, or rows of a table."""
        from topicflow.editing.arguments import as_places

        return self.edit(move=dict.fromkeys(as_places(documents), topic), dry_run=dry_run)

    def unmove(self, documents: str | Iterable[str], *, dry_run: bool = False) -> Summary:
        """Let the model decide the topics of these moved documents, passages or mentions again."""
        return self.edit(unmove=documents, dry_run=dry_run)

    def new_topic(
        self,
        name: str = "",
        *,
        search: str | None = None,
        documents: str | Iterable[str] = (),
        exact: bool = False,
        dry_run: bool = False,
    ) -> Summary:
        """Make a topic of the texts with a search's words, or at some places. With no `name`, it is given one.

        Like texts follow them, unless it is `exact`.
        """
        return self.edit(new_topic=name, search=search, documents=documents, exact=exact, dry_run=dry_run)

    def learn(self, *, dry_run: bool = False) -> Summary:
        """Let like texts follow those that you have moved."""
        return self.edit(learn=True, dry_run=dry_run)

    def import_edits(self, file: str | os.PathLike, *, dry_run: bool = False) -> Summary:
        """Make the moves, renames and new topics that were typed into an exported table."""
        return self.edit(from_file=file, dry_run=dry_run)

    def name_afresh(self) -> Summary:
        """Give a new name to each topic that you have not named."""
        return self.edit(name_afresh=True)

    def undo(self) -> Summary:
        """Take back the last edit; if called again, the one before."""
        return self.edit(undo=True)

    def redo(self) -> Summary:
        """Make the edit that was last undone again."""
        return self.edit(redo=True)

    def forget(self, documents: str | Iterable[str]) -> Summary:
        """Erase the documents with these ids from every version and from the cache. It cannot be undone."""
        return self.edit(forget=documents)

    # The same results as plain rows, for the command line and the server, which need no pandas.

    def _rows(self, name: str, **options: Any) -> Rows:
        table = build_table(self._tables(), name, Options(**options))
        return table.as_rows() if isinstance(table, Matrix) else table

    def _assigned(self, data: Any, overrides: dict[str, Any], progress: Progress, embeddings: Any) -> Rows:
        config, data = self._config(overrides), with_paths_listed(data)
        if not build_config(None, overrides).input.table:
            approvals.require_stored_table(config.input.table, data, self.path)
        return self._predictor_for(config).assign(data, progress, embeddings)

    def _attention(self, output: str | os.PathLike | None, progress: Progress) -> Rows:
        from topicflow.evaluation.explain.topic import explain_attention

        return explain_attention(self._predictor, Path(output).expanduser() if output else None, progress)

    def _audit(self, request: "Request", *, apply: bool) -> "Outcome":
        from topicflow.coding.audit.auditing import audit_project

        if request.draws or request.has_answers or apply:
            self._advance_to(None)
        with working_on(self.path):
            outcome = audit_project(self._tables(), request)
        if apply and outcome.moves:
            self.edit(move=outcome.moves)
        return outcome

    def _for_review(self, count: int, topic: int | None, among: Sequence[str] | None = None) -> Rows:
        from topicflow.editing.review import documents_to_review

        return documents_to_review(self._predictor, count, topic, among)

    def _searched(self, query: str, top: int) -> Rows:
        from topicflow.pipeline.search import search

        return search(self._predictor, query, top)

    def _summary(self, *, changed: bool = True) -> Summary:
        """Return what the last command did, in the form that schedulers read."""
        manifest = self._manifest
        summary = {"project": str(self.path), "changed": changed} | version_row(manifest) | {"drift": manifest.drift}
        if not changed:
            return summary | dict.fromkeys(("added", "updated", "removed", "moved"), 0) | {"changes": [], "notices": []}
        changes = [row for row in self._rows("changes").rows if row["version"] == manifest.version]
        summary["hidden"] = hidden_counts(self._folder, manifest)
        return summary | {"changes": changes, "notices": manifest.notices}

    # The open version, and its loaded model.

    def _tables(self) -> Tables:
        return Tables(self._folder, self._manifest)

    def _remember_index(self, data: Any, settings: InputSettings, *, is_all: bool) -> None:
        """Remember the input's pandas index, if it has one, so that results can be labelled with it."""
        if index_of(data) is None:
            return
        columns = ["id", "text", "date", "meta"]
        shards = self._manifest.shards
        stored = pa.concat_tables(
            self._folder.read_table(shard.rows, columns).take(shard.live_rows()) for shard in shards
        )
        latest = InputIndex.of(data, settings, stored, is_all=is_all)
        self._input_index = latest.after(self._input_index, stored["id"].to_pylist())

    def _config(self, overrides: dict[str, Any]) -> Config:
        """Return the stored settings with these changes, refusing any that could alter a text's topic."""
        approvals.grant_settings(overrides, self.path)
        return build_config(self._manifest.config, overrides).checked_against(build_config(self._manifest.config))

    @property
    def _predictor(self) -> "Predictor":
        return self._loaded or self._predictor_for(self._config({}))

    def _predictor_for(self, config: Config) -> "Predictor":
        """Return the loaded model, loading it again if the settings have changed."""
        from topicflow.pipeline.assign import Predictor

        if self._loaded is None or self._loaded.config != config:
            self._loaded = Predictor(self._folder, self._manifest, config)
        return self._loaded

    def _reporter(self) -> "Reporter":
        from topicflow.report.reporter import Reporter

        return Reporter(self._tables())

    def _advance_to(self, written: Manifest | None) -> Summary:
        """Move to the version that a command wrote, or else to the current one, and return the summary."""
        self._manifest = written or self._folder.current()
        self._loaded = None
        self._model = None
        return self._summary(changed=written is not None)


def run(
    data: Any,
    output: str | os.PathLike | None = None,
    *,
    config: ConfigSource = None,
    preset: Literal["default", "fast"] | None = None,
    model: str | None = None,
    topics: int | Literal["auto", "coarser", "finer"] | None = None,
    encoder: Any = None,
    embeddings: Any = None,
    from_column: str | None = None,
    codebook: Any = None,
    segment: bool | None = None,
    force: bool = False,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> Project:
    """Find the topics of paths, a list of texts or records, or a DataFrame.

    With no `output`, the project lies in a temporary folder for as long as the result is in use.
    `encoder` is a model's name or folder, `ADDRESS#MODEL` on a server, or any object that encodes texts.
    `embeddings` are your own vectors, one to a row. `from_column` names a column of your own groups.
    `codebook` is a closed list of codes: a file, a DataFrame, a list of records or a dict of names and descriptions.
    Its `documents` have the index of the DataFrame or Series that was given.
    With `force`, it goes on even if most of an existing project's rows are thrown away, or ids look reused.
    `settings` holds dotted keys, as `--set` does. `columns` are those of `ingest`.
    """
    if embeddings is not None and segment is None:
        segment = False
    encoder, encoder_object = hold(encoder)
    named_settings: dict[str, Any] = {
        "preset": preset,
        "model.name": model,
        "model.topics": topics,
        "model.from_column": from_column,
        "embed.encoder": encoder,
        "segment.enabled": segment,
    }
    if isinstance(codebook, str | os.PathLike):
        named_settings["model.codebook"] = codebook
    elif codebook is not None:
        from topicflow.readers.codebook import read_codebook

        named_settings |= {
            "model.name": "codebook" if model in (None, "graph") else model,
            "model.guides": read_codebook(codebook),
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
    project._encoder_object = encoder_object
    project._remember_index(data, resolved.input, is_all=True)
    if not output:
        weakref.finalize(project, delete_temporary, path, os.getpid())
    return project


def load(path: str | os.PathLike, *, version: int | None = None, encoder: Any = None) -> Project:
    """Open the current version of a project folder, or an earlier `version` that it keeps.

    A project that was fitted with an `encoder` object needs it again, to embed any new text.
    """
    return Project(path, version=version, encoder=encoder)
