"""`refresh`: bring a project's rows up to date, holding its topics fixed unless a refit is due."""

from typing import Any

from topicflow.config import Config, build_config
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.intake import Intake, later_intake
from topicflow.readers.finding import matches
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# Fewer new texts than this say too little about drift to refit on.
_ENOUGH_FOR_DRIFT = 50
_MUCH_DRIFT = 0.25


def refresh_project(
    folder: ProjectFolder,
    data: Any,
    overrides: dict[str, Any],
    progress: Progress,
    *,
    prune: bool,
    force: bool,
    refit: bool,
) -> Manifest | None:
    """The new version, or None if there was nothing to change. That is found out without loading any model."""
    with folder.updating() as current, collect_notices() as notices:
        stored = build_config(current.config)
        wanted = build_config(current.config, overrides).checked_against(stored, refit=refit)
        given = {key: getattr(wanted.input, key) for key in build_config(None, overrides).input.model_fields_set}
        config = wanted.model_copy(update={"input": stored.input})
        # A refit needs no new input, so the sources need not be there for it.
        with progress.stage("Reading"):
            nothing_to_read = data is None and refit and not prune and not any(map(matches, current.source_paths))
            intake = later_intake(folder, current, [] if nothing_to_read else data, given, prune=prune, force=force)
        if not (any(intake.counts.values()) or refit or config != stored):
            folder.collect_garbage(config.store.keep_versions)
            return None
        return _updated(folder, current, config, intake, progress, notices, refit)


def _updated(
    folder: ProjectFolder,
    current: Manifest,
    config: Config,
    intake: Intake,
    progress: Progress,
    notices: list[str],
    refit: bool,
) -> Manifest:
    from topicflow.pipeline.components import check_settings
    from topicflow.pipeline.draft import Draft
    from topicflow.pipeline.growth import Pool

    check_settings(config)
    draft = Draft.following(folder, current, config, intake, progress)
    if not refit:
        pool = Pool(draft)
        draft.drift = pool.drift()
        if refit := _has_drifted(draft.drift, config.refresh.refit_at):
            notify(f"Drift is {draft.drift['unfamiliar']:.0%}, which is past refresh.refit_at: fitting afresh.")
        elif pool.form_topics():
            draft.drift = pool.drift()
        if not refit and _has_drifted(draft.drift, _MUCH_DRIFT):
            notify(f"{draft.drift['unfamiliar']:.0%} of the text since the last fit is unfamiliar. Consider --refit.")
    if refit:
        draft.fit()
    return draft.finish("refit" if refit else "refresh", notices)


def _has_drifted(drift: dict[str, float], limit: float | None) -> bool:
    return limit is not None and drift["texts"] >= _ENOUGH_FOR_DRIFT and drift["unfamiliar"] >= limit
