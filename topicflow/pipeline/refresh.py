"""`refresh`: bring a project's rows up to date, holding its topics fixed unless a refit is due."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from topicflow.config import Config, build_config
from topicflow.errors import ConfigError
from topicflow.pipeline.changes import NEW_TEXT, moved_rows
from topicflow.pipeline.codebook import with_current_codes
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.migrate import migrate_for_refresh
from topicflow.pipeline.stages.ingest import ingest_more
from topicflow.pipeline.stages.ingest.file_log import FileLog, read_file_log
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.readers.document import InputSettings
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Action, Manifest, Source
from topicflow.support.notices import collect_notices, notify
from topicflow.support.progress import Progress


@dataclass(frozen=True)
class _Settings:
    """The settings of one refresh.

    Attributes:
        config: The project's settings from now on.
        input_options: How to read this call's input. They do not become the project's.
        have_changed: Whether `config` differs from the stored settings.
    """

    config: Config
    input_options: dict[str, Any]
    have_changed: bool


def refresh_project(
    folder: ProjectFolder,
    data: Any,
    overrides: dict[str, Any],
    progress: Progress,
    *,
    prune: bool,
    force: bool,
    refit: bool,
    embeddings: Any = None,
) -> Manifest | None:
    """Read new input into a project. Return the new version, or None if no row, topic or setting changed."""
    with folder.updating() as current, collect_notices() as notices:
        settings = _resolve_settings(current, overrides, refit)
        supplied = UserInputs.for_project(current, embeddings)
        approvals.grant_settings(overrides, folder.path)
        approvals.grant(approvals.of_given_paths(data), folder.path)
        if data is None:
            approvals.require(
                [*approvals.of_sources(current.sources), *approvals.of_codebook(settings.config)], folder.path
            )
        recoded = with_current_codes(settings.config, folder)
        if recoded != settings.config:
            notify("The codebook has changed, so every text is coded again.")
            settings, refit = replace(settings, config=recoded), True
        approvals.announce(approvals.of_settings(settings.config, current.resolved), folder.path)
        stored_version = current.version
        current = migrate_for_refresh(folder, current, data, progress, settings.config, refit=refit)
        # A refit needs no new input, so a project whose rows came from no file can have one too.
        if data is None and refit and not prune and not current.sources:
            data = []
        with progress.stage("Reading"):
            corpus = ingest_more(
                data, folder, current, settings.config, settings.input_options, supplied, prune=prune, force=force
            )
        # Documents that a migration has just moved are a change too.
        published = current if current.version != stored_version and current.counts["moved"] else None
        if corpus.changes or refit or settings.have_changed:
            published = _run_stages(corpus, current, settings.config, progress, notices, refit=refit)
        else:
            _record_input(corpus, current, notices, read_all=data is None)
            folder.collect_garbage(settings.config.store.keep_versions)
        if prune and not corpus.changes.removed:
            from topicflow.editing.erasing import finish_pruning

            return finish_pruning(folder, notices) or published
        return published


def _run_stages(
    corpus: Corpus, current: Manifest, config: Config, progress: Progress, notices: list[str], *, refit: bool
) -> Manifest:
    """Take the rows that were read through every other stage, growing the topics or fitting them afresh."""
    # Imported only now, so that a refresh with nothing to do loads no model.
    from topicflow.editing.erasing import publish_pruned
    from topicflow.pipeline.compaction import cache_replaced_vectors, compact, copy_results
    from topicflow.pipeline.factories import check_settings, project_chat
    from topicflow.pipeline.flow import build_version, prepare_rows
    from topicflow.pipeline.later_boilerplate import without_later_boilerplate
    from topicflow.pipeline.preparation import preparation_stages
    from topicflow.pipeline.stages.fit import fit
    from topicflow.pipeline.stages.grow import grow
    from topicflow.pipeline.stages.match import match
    from topicflow.pipeline.stages.publish import publish_manifest
    from topicflow.pipeline.topic_set import TopicSet

    folder, resolved = corpus.folder, current.resolved
    check_settings(config, resolved.given_dimension)
    topics = TopicSet.of_version(folder, current, config)
    chat = project_chat(folder, config, progress)
    stages = preparation_stages(folder, config, resolved, topics.encoder)

    if cache := topics.stored_model.cached_encoder:
        cache_replaced_vectors(corpus, current.shards, cache)
    corpus = copy_results(corpus, current.shards, stages)
    corpus = prepare_rows(corpus, stages, config, resolved, progress)
    if not refit:
        corpus = compact(corpus, stages, refit=False)
        reread = partial(without_later_boilerplate, corpus, config, resolved, topics.encoder)
        growth = grow(corpus, topics, config, reread)
        topics, refit = growth.topic_set, growth.needs_refit
    fitted = None
    if refit:
        corpus = compact(corpus, stages, refit=True)
        fitted = fit(corpus, config, resolved, topics.encoder, chat, progress)
        topics = match(fitted, resolved, current)
    action: Action = "refit" if refit else "refresh"
    manifest = build_version(action, corpus, topics, config, resolved, chat, progress, current, fitted)
    if moved_ids := {move.id for move in topics.moves}:
        _notify_lapsed_moves(moved_rows(folder, current, manifest), moved_ids)
    publish = publish_pruned if corpus.changes.removed else publish_manifest
    return publish(folder, manifest, current, topics.changes, notices, corpus.changes.new_ids)


def _notify_lapsed_moves(moved: list[dict], moved_by_user: set[str]) -> None:
    """Say how many of the user's moves a changed text has undone. Notices are stored, so this one names no id."""
    if count := sum(row["cause"] == NEW_TEXT and row["id"] in moved_by_user for row in moved):
        notify(
            f"{count:,} document(s) that you had moved now have another text, and with it another topic. "
            f"`export moves` lists them, with the cause {NEW_TEXT!r}. Move them again if need be."
        )


def _resolve_settings(current: Manifest, overrides: dict[str, Any], refit: bool) -> _Settings:
    """Apply a call's overrides to the stored settings, refusing any that only a new fit could honour."""
    stored = build_config(current.config)
    wanted = build_config(current.config, overrides)
    if wanted.model.codebook and not (stored.model.codebook or stored.model.name == wanted.model.name == "codebook"):
        raise ConfigError("This project was fitted with no codebook. Give it one with `topicflow run --codebook FILE`.")
    wanted = wanted.checked_against(stored, refit=refit)
    given_input_keys = build_config(None, overrides).input.model_fields_set
    input_options = {key: getattr(wanted.input, key) for key in given_input_keys}
    config = wanted.model_copy(update={"input": stored.input})
    return _Settings(config, input_options, have_changed=config != stored)


def _record_input(corpus: Corpus, current: Manifest, notices: list[str], *, read_all: bool) -> None:
    """Publish the same rows and topics with this input's sources and rejects, unless those are already recorded.

    `read_all` says that every source was read, so that a reject which did not come up again is gone.
    """
    sources_differ = _settings_by_path(corpus.sources) != _settings_by_path(current.sources)
    if not (sources_differ or _has_new_files(corpus, current) or _rejects_differ(corpus, current, read_all)):
        return

    # Imported only now, since publishing loads what draws the report.
    from topicflow.pipeline.stages.publish import publish_manifest, store_input_tables, with_same_content

    manifest = with_same_content(current, "refresh")
    manifest.sources = corpus.sources
    manifest.tables |= store_input_tables(corpus)
    publish_manifest(corpus.folder, manifest, current, [], notices)


def _settings_by_path(sources: list[Source]) -> dict[str, InputSettings]:
    return {path: InputSettings(**source.settings) for source in sources for path in source.paths}


def _has_new_files(corpus: Corpus, current: Manifest) -> bool:
    """Return whether a file's bytes are new to the log, which needs their time to know them for old later."""
    log = read_file_log(corpus.folder, current)
    if corpus.file_log is None:
        return False
    states = {None, *(entry.state for entry in log.files)}
    checksums = {entry.checksum for entry in log.files}
    files = FileLog.of_table(corpus.file_log).files
    return any(entry.state not in states and entry.checksum not in checksums for entry in files)


def _rejects_differ(corpus: Corpus, current: Manifest, read_all: bool) -> bool:
    """Return whether the version's list of skipped rows is out of date."""
    stored = corpus.folder.read_table(current.tables["rejected"]).to_pylist()
    # By name, since the same file is given by a relative path and recorded by an absolute one.
    before = {(Path(row["source"]).name, row["place"]) for row in stored}
    now = {(Path(reject.source).name, reject.place) for reject in corpus.rejects or []}
    return now != before if read_all else not now <= before
