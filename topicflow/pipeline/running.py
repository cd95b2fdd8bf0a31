"""A whole run: ingest, embed, segment, fit, describe, score, publish."""

from typing import Any

from topicflow.errors import ConfigError, InputError
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.components import Components, unfitted_model
from topicflow.pipeline.config import Config
from topicflow.pipeline.draft import Draft
from topicflow.pipeline.progress import Progress
from topicflow.pipeline.publishing import publish
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.runner import Runner
from topicflow.pipeline.sampling import is_mostly_long, sample_texts
from topicflow.readers.sources import as_paths, read_documents
from topicflow.segmenters import make_segmenter
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.text.language import SAMPLE_SIZE


def run_pipeline(data: Any, folder: ProjectFolder, config: Config, progress: Progress) -> Manifest:
    _check(config)
    with folder.writing(), collect_notices() as notices:
        runner = Runner(folder, progress)
        shards = _ingest(runner, data, config)
        components = Components.settle(config, sample_texts(runner, shards, SAMPLE_SIZE))
        components.settled.unit = _choose_unit(runner, shards, config)
        draft = Draft(runner, components, shards)
        draft.fit()
        draft.number_by_size()
        draft.assign()
        draft.describe()
        draft.score()
        manifest = Manifest(
            action="run",
            config=config.model_dump(mode="json"),
            settled=components.settled,
            sources=[str(path.expanduser().absolute()) for path in as_paths(data) or []],
            shards=draft.shards,
            model=draft.model_name,
            topics=draft.topics,
            tables=draft.tables,
        )
        return publish(folder, manifest, notices)


def _check(config: Config) -> None:
    """Refuse bad settings before any slow work."""
    unfitted_model(config)
    make_segmenter(config.segment.method)
    if config.model.unit == "segment" and not config.segment.enabled:
        raise ConfigError("model.unit is 'segment', but segmentation is off. Drop --no-segment, or change the unit.")


def _ingest(runner: Runner, data: Any, config: Config) -> list[Shard]:
    rows, count = RowSet(runner.folder), 0
    with runner.progress.stage("Reading"):
        for document in read_documents(data, config.input):
            count += 1
            if rows.put(document) and config.input.repeated_ids == "error" and not document.id_is_derived:
                raise InputError(
                    f"{document.source}, {document.place}: id {document.id!r} is also in an earlier file, with other "
                    "content. Name a column of unique ids with --id, or let later rows replace earlier ones with "
                    "--set input.repeated_ids=last."
                )
    if count > len(rows.incoming):
        notify(
            f"{count - len(rows.incoming)} of {count} rows repeat an earlier row: the same id or, with no id, the same "
            "text and date in another file. Each counts once."
        )
    return rows.shards()


def _choose_unit(runner: Runner, shards: list[Shard], config: Config) -> str:
    if config.model.unit != "auto":
        return config.model.unit
    if config.segment.enabled and is_mostly_long(runner, shards):
        notify("The documents are long, so topics are fitted on their segments. --set model.unit=document undoes this.")
        return "segment"
    return "document"
