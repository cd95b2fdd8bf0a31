"""`refresh`: bring a project's rows up to date, holding its topics fixed unless a refit is due."""

from dataclasses import dataclass
from typing import Any

from topicflow import approvals
from topicflow.approvals import references
from topicflow.commands.refresh.bookkeeping import record_input
from topicflow.config import Config, build_config
from topicflow.notices import collect_notices
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.given import Given
from topicflow.pipeline.stages.ingest import ingest_more
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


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
        own = Given.for_project(current, embeddings)
        approvals.grant_settings(overrides, folder.path)
        approvals.grant(references.of_given_paths(data), folder.path)
        if data is None:
            approvals.require(references.of_sources(current.sources), folder.path)
        approvals.announce(references.of_settings(settings.config, current.settled), folder.path)
        # A refit needs no new input, so a project whose rows came from no file can have one too.
        if data is None and refit and not prune and not current.sources:
            data = []
        with progress.stage("Reading"):
            corpus = ingest_more(
                data, folder, current, settings.config, settings.input_options, own, prune=prune, force=force
            )
        published = None
        if corpus.changes or refit or settings.have_changed:
            # Imported only now, so that a refresh with nothing to do loads no model.
            from topicflow.commands.refresh.update import update_project

            published = update_project(corpus, current, settings.config, progress, notices, refit=refit)
        else:
            record_input(corpus, current, notices, read_all=data is None)
            folder.collect_garbage(settings.config.store.keep_versions)
        if prune and not corpus.changes.removed:
            from topicflow.commands.forget import finish_pruning

            return finish_pruning(folder, notices) or published
        return published


def _resolve_settings(current: Manifest, overrides: dict[str, Any], refit: bool) -> _Settings:
    """Apply a call's overrides to the stored settings, refusing any that only a new fit could honour."""
    stored = build_config(current.config)
    wanted = build_config(current.config, overrides).checked_against(stored, refit=refit)
    given_input_keys = build_config(None, overrides).input.model_fields_set
    input_options = {key: getattr(wanted.input, key) for key in given_input_keys}
    config = wanted.model_copy(update={"input": stored.input})
    return _Settings(config, input_options, have_changed=config != stored)
