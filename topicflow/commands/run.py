"""A whole run: ingest, embed, segment, fit, describe, score, publish."""

from typing import Any

from topicflow.config import Config
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.components import Components, check_settings, choose_languages
from topicflow.pipeline.draft import Draft
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.intake import first_intake
from topicflow.pipeline.sampling import is_mostly_long, sample_texts
from topicflow.segmenters import make_segmenter
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.text.language import SAMPLE_SIZE


def run_pipeline(data: Any, folder: ProjectFolder, config: Config, progress: Progress) -> Manifest:
    check_settings(config)
    make_segmenter(config.segment.method, config.segment.weights)
    with folder.writing(), collect_notices() as notices:
        previous = folder.current_if_any()
        draft = first_draft(data, folder, config, progress, previous)
        if previous:
            notify(
                f"{folder.path} is already a project. This input replaces its rows, topics that are found again keep "
                f"their ids, names and edits, and `topicflow rollback` returns to version {previous.version}."
            )
        draft.fit()
        return draft.finish("run", notices)


def first_draft(
    data: Any,
    folder: ProjectFolder,
    config: Config,
    progress: Progress,
    previous: Manifest | None,
    *,
    needs_encoder: bool = False,
) -> Draft:
    """Read the input, settle what is "auto", and take the rows as far as a model needs them."""
    runner, intake = Runner(folder, progress), first_intake(folder, data, config.input, progress)
    if previous and _has_same_text(previous, intake.shards, config):
        languages = previous.settled.languages
    else:
        languages = choose_languages(config, sample_texts(runner, intake.shards, SAMPLE_SIZE))
    components = Components.settle(folder, config, languages, needs_encoder=needs_encoder)
    components.settled.unit = _choose_unit(runner, intake.shards, config)
    return Draft(runner, components, intake, previous)


def _has_same_text(previous: Manifest, shards: list[Shard], config: Config) -> bool:
    """Whether the languages would come out as they did."""
    rows = [[(shard.rows, shard.dropped) for shard in own] for own in (previous.shards, shards)]
    return previous.action == "run" and rows[0] == rows[1] and previous.config["text"] == config.text.model_dump()


def _choose_unit(runner: Runner, shards: list[Shard], config: Config) -> str:
    if config.model.unit != "auto":
        return config.model.unit
    if config.segment.enabled and is_mostly_long(runner, shards):
        notify("The documents are long, so topics are fitted on their segments. --set model.unit=document undoes this.")
        return "segment"
    return "document"
