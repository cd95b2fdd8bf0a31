"""`run`: from a corpus to a project. A run that repeats the last one loads no model and no heavy library."""

import operator
from collections.abc import Callable
from typing import Any

from topicflow import approvals
from topicflow.approvals import references
from topicflow.config import Config
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.given import Given
from topicflow.pipeline.migrate import try_to_migrate
from topicflow.pipeline.repeats import has_same_input, has_same_recipe
from topicflow.pipeline.stages.ingest import ingest
from topicflow.pipeline.stages.publish import publish_manifest, with_same_content
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# The settings that keep texts, or parts of them, from being shown, each with the test of whether a value does so.
_PRIVACY_SETTINGS: dict[str, Callable[[Any], bool]] = {
    "clean.mask": bool,
    "clean.patterns": bool,
    "report.text": operator.not_,
}


def run_project(
    data: Any, folder: ProjectFolder, config: Config, progress: Progress, embeddings: Any = None, *, force: bool = False
) -> Manifest:
    """Find a corpus's topics and segments, and publish them as the folder's next version."""
    own = Given(config.model.from_column, embeddings)
    with folder.writing(), collect_notices() as notices:
        previous = folder.current_if_any()
        if previous:
            previous = try_to_migrate(folder, previous, progress)
            config = _with_privacy_of(previous, config)
        may_repeat = previous is not None and has_same_recipe(config, previous)
        if not may_repeat:
            _check_settings(config, own.dimension)
        corpus = ingest(data, folder, config.input, progress, own, previous, force=force)
        if previous and may_repeat and has_same_input(corpus, previous):
            approvals.grant([*references.of_settings(config), *references.of_sources(corpus.sources)], folder.path)
            return _publish_again(folder, previous)
        return _run_stages(corpus, config, progress, previous, notices, own.dimension)


def _run_stages(
    corpus: Corpus,
    config: Config,
    progress: Progress,
    previous: Manifest | None,
    notices: list[str],
    given_dimension: int | None,
) -> Manifest:
    """Take the rows that were read through every other stage."""
    # Imported only now, so that a repeated run loads no model.
    from topicflow.pipeline.components import project_chat
    from topicflow.pipeline.flow import build_version, prepare_rows
    from topicflow.pipeline.preparation import preparation_stages
    from topicflow.pipeline.settling import settle
    from topicflow.pipeline.stages.fit import fit
    from topicflow.pipeline.stages.match import match

    folder = corpus.folder
    settled, encoder = settle(corpus, config, progress, previous, given_dimension=given_dimension)
    chat = project_chat(folder, config, progress)
    corpus = prepare_rows(corpus, preparation_stages(folder, config, settled, encoder), config, settled, progress)
    if previous:
        _announce_replacement(folder, previous)
    fitted = fit(corpus, config, settled, encoder, chat, progress)
    topics = match(fitted, settled, previous)
    manifest = build_version("run", corpus, topics, config, settled, chat, progress, previous, fitted)
    return publish_manifest(folder, manifest, previous, topics.changes, notices)


def _check_settings(config: Config, given_dimension: int | None) -> None:
    """Refuse bad settings before any slow work."""
    from topicflow.pipeline.components import check_settings
    from topicflow.segmenters import make_segmenter

    check_settings(config, given_dimension)
    make_segmenter(config.segment.method, config.segment.weights)


def _announce_replacement(folder: ProjectFolder, previous: Manifest) -> None:
    notify(
        f"{folder.path} is already a project. This input replaces its rows, topics that are found again keep "
        f"their ids, names and edits, and `topicflow rollback` returns to version {previous.version}."
    )


def _with_privacy_of(previous: Manifest, config: Config) -> Config:
    """Return a run's settings with each guard of privacy that the project has, unless the run itself sets that."""
    for key, is_on in _PRIVACY_SETTINGS.items():
        section_name, name = key.split(".")
        section = getattr(config, section_name)
        stored = previous.config[section_name].get(name, getattr(section, name))
        if is_on(stored) and name not in section.model_fields_set and stored != getattr(section, name):
            notify(f"The project's {key} is kept. To change it, set it.")
            config = config.model_copy(update={section_name: section.model_copy(update={name: stored})})
    return config


def _publish_again(folder: ProjectFolder, previous: Manifest) -> Manifest:
    """Publish the last run's results as the next version, with what that run noticed about them."""
    notify(f"The input and the settings are those of version {previous.version}, so its results are kept.")
    manifest = with_same_content(previous, "run")
    manifest.counts["added"] = previous.counts["added"]
    # A notice that starts with the folder's path is about the version that the last run replaced.
    notices = [notice for notice in previous.notices if not notice.startswith(f"{folder.path} ")]
    return publish_manifest(folder, manifest, previous, [], notices)
