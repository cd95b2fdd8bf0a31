"""`run`: from a corpus to a project. A run that repeats the last one loads no model and no heavy library."""

import operator
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from topicflow.config import Config
from topicflow.pipeline.codebook import with_codes
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.ray import map_on_ray
from topicflow.pipeline.migrate import try_to_migrate
from topicflow.pipeline.stages.ingest import ingest
from topicflow.pipeline.stages.publish import library_versions, publish_manifest, with_same_content
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.notices import collect_notices, notify
from topicflow.support.progress import Progress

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
    supplied = UserInputs(config.model.from_column, embeddings)
    config = with_codes(config)
    with folder.writing(), collect_notices() as notices:
        previous = folder.current_if_any()
        if previous:
            previous = try_to_migrate(folder, previous, progress)
            config = _with_privacy_of(previous, config)
        may_repeat = previous is not None and _has_same_recipe(config, previous)
        if not may_repeat:
            _check_settings(config, supplied.dimension)
        spread = partial(map_on_ray, config.cluster) if config.cluster.address else None
        corpus = ingest(
            data,
            folder,
            config.input,
            progress,
            supplied,
            previous,
            force=force,
            codebook=config.model.codebook,
            spread=spread,
        )
        if previous and may_repeat and _has_same_input(corpus, previous):
            approvals.grant([*approvals.of_settings(config), *approvals.of_sources(corpus.sources)], folder.path)
            return _publish_again(folder, previous)
        return _run_stages(corpus, config, progress, previous, notices, supplied.dimension)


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
    from topicflow.pipeline.auto_settings import resolve_auto_settings
    from topicflow.pipeline.factories import project_chat
    from topicflow.pipeline.flow import build_version, prepare_rows
    from topicflow.pipeline.preparation import preparation_stages
    from topicflow.pipeline.stages.fit import fit
    from topicflow.pipeline.stages.match import match

    folder = corpus.folder
    resolved, encoder = resolve_auto_settings(corpus, config, progress, previous, given_dimension=given_dimension)
    chat = project_chat(folder, config, progress)
    corpus = prepare_rows(corpus, preparation_stages(folder, config, resolved, encoder), config, resolved, progress)
    if previous:
        _announce_replacement(folder, previous, config)
    fitted = fit(corpus, config, resolved, encoder, chat, progress)
    topics = match(fitted, resolved, previous)
    manifest = build_version("run", corpus, topics, config, resolved, chat, progress, previous, fitted)
    return publish_manifest(folder, manifest, previous, topics.changes, notices)


def _check_settings(config: Config, given_dimension: int | None) -> None:
    """Refuse bad settings before any slow work."""
    from topicflow.pipeline.factories import check_settings
    from topicflow.segmentation.methods import make_segmenter

    check_settings(config, given_dimension)
    make_segmenter(config.segment.method, config.segment.weights)


def _announce_replacement(folder: ProjectFolder, previous: Manifest, config: Config) -> None:
    if previous.config["model"].get("codebook") and not config.model.codebook:
        notify(f"{folder.path} had a codebook, which this run does not apply. To apply it, give --codebook again.")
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


def _has_same_recipe(config: Config, previous: Manifest) -> bool:
    """Tell whether a version came from a run with these settings, this code and this encoder."""
    if previous.action != "run" or previous.config != config.model_dump(mode="json"):
        return False
    if _asks_a_language_model(config) or _names_other_files(config):
        return False
    return previous.libraries == library_versions() and _has_same_encoder(config, previous)


def _has_same_input(corpus: Corpus, previous: Manifest) -> bool:
    """Tell whether a newly read corpus is that of a version, and all of that version's files are there."""
    folder = corpus.folder
    # A shard's name is the hash of its rows.
    rows_now = [(shard.rows, shard.dropped) for shard in corpus.shards]
    rows_before = [(shard.rows, shard.dropped) for shard in previous.shards]
    if rows_now != rows_before or corpus.sources != previous.sources:
        return False
    if not all(folder.has(name) for name in previous.files()):
        return False
    rejects = [reject._asdict() for reject in corpus.rejects or []]
    return rejects == folder.read_table(previous.tables["rejected"]).to_pylist()


def _asks_a_language_model(config: Config) -> bool:
    """Tell whether a run needs replies. Some may have failed last time, and deserve another try."""
    if config.describe.names == "llm" or config.model.name == "topicgpt" or config.sentiment.asks_a_language_model:
        return True
    if not config.score.extra:
        return False
    from topicflow.evaluation.metrics import METRICS

    return any("chat" in METRICS[name].needs for name in config.score.extra)


def _names_other_files(config: Config) -> bool:
    """Tell whether a setting names a file or a folder that may have changed. The encoder and codes are compared."""
    given = config.model_dump(mode="json", exclude_defaults=True, exclude={"embed": {"encoder"}, "model": {"codebook"}})
    # Unlike pathlib's, these calls raise nothing for a text that is no possible path.
    return any(os.path.exists(os.path.expanduser(text)) for text in _strings_in(given))  # noqa: PTH110, PTH111


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _strings_in(item)


def _has_same_encoder(config: Config, previous: Manifest) -> bool:
    recorded = previous.resolved.encoder
    if not recorded:
        return True
    from topicflow.embed.hub import full_name, resolve_revision
    from topicflow.embed.outside import is_outside

    name = recorded["name"] if config.embed.encoder == "auto" else full_name(config.embed.encoder)
    # Only its vectors could tell whether the model behind an endpoint is the same.
    if is_outside(name):
        return False
    return name == recorded["name"] and resolve_revision(name, config.embed.revision) == recorded["revision"]
