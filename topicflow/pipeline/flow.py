"""The parts of the flow that `run`, `refresh` and the edits share: the per-row stages, and all that follows a fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from topicflow.config import Config
from topicflow.embed.hosted import report_usage
from topicflow.llm.chat import Chat
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.executors.ray import Recipe, run_on_ray
from topicflow.pipeline.factories import project_encoder
from topicflow.pipeline.later_boilerplate import without_later_boilerplate
from topicflow.pipeline.preparation import preparation_stages
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.sampling import draw_sample
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.clarity import measure_clarity
from topicflow.pipeline.stages.describe import describe, needs_describing
from topicflow.pipeline.stages.publish import build_manifest
from topicflow.pipeline.topic_set import Fit, StoredModel, TopicSet
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Action, Manifest, ResolvedSettings, Topic
from topicflow.support.progress import Progress


def prepare_rows(
    corpus: Corpus, stages: Sequence[RowStage], config: Config, resolved: ResolvedSettings, progress: Progress
) -> Corpus:
    """Run a project's `preparation_stages`, here or on the cluster that its settings name."""
    if config.cluster.address:
        run_on_ray(corpus, stages, Recipe(config, resolved, _preparation_on_a_worker), progress)
    return replace(run_stages(corpus, stages, progress, config.embed.threads), unit=resolved.unit)


def assign_rows(
    corpus: Corpus, topics: TopicSet, config: Config, resolved: ResolvedSettings, progress: Progress
) -> Corpus:
    """Give every row and segment its topic, here or on the cluster."""
    stages = [assign(topics, resolved.unit, config.model)]
    if config.cluster.address:
        build = partial(_assignment_on_a_worker, topics.model_name, topics.topics, topics.tables)
        run_on_ray(corpus, stages, Recipe(config, resolved, build), progress)
    return run_stages(corpus, stages, progress)


def build_version(
    action: Action,
    corpus: Corpus,
    topics: TopicSet,
    config: Config,
    resolved: ResolvedSettings,
    chat: Chat,
    progress: Progress,
    previous: Manifest | None,
    fit: Fit | None = None,
) -> Manifest:
    """Assign the rows, describe and score the topics if that is due, and return the version to be published."""
    corpus = assign_rows(corpus, topics, config, resolved, progress)
    if needs_describing(corpus, topics, config, previous):
        # Scoring imports scikit-learn, which a move or a small refresh would otherwise wait for.
        from topicflow.pipeline.stages.score import evidence_for, score

        sample = draw_sample(corpus, topics, config.model, fit)
        # A topic that was added after the fit may have come with a form or a footer, which must not name it.
        shown = sample.passages
        if topics.added and not fit:
            shown = without_later_boilerplate(corpus, config, resolved, None, shown)
        topics = describe(corpus, topics, replace(sample, passages=shown), config, chat, progress, previous)
        topics = score(topics, evidence_for(topics, sample, config, resolved, chat, progress), config.score)
        topics = measure_clarity(topics, sample)
    chat.report()
    report_usage()
    return build_manifest(action, corpus, topics, config, resolved)


def _preparation_on_a_worker(folder: ProjectFolder, config: Config, resolved: ResolvedSettings) -> list[RowStage]:
    return preparation_stages(folder, config, resolved, project_encoder(config.embed, resolved))


def _assignment_on_a_worker(
    model_name: str,
    topics: Sequence[Topic],
    tables: dict[str, str],
    folder: ProjectFolder,
    config: Config,
    resolved: ResolvedSettings,
) -> list[RowStage]:
    model = StoredModel(folder, model_name, project_encoder(config.embed, resolved), config.text.spacy_model)
    return [assign(TopicSet(model, topics, tables), resolved.unit, config.model)]
