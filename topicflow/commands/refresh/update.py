"""The stages of a refresh that has something to change."""

from topicflow.commands.flow import publish_update
from topicflow.commands.preparation import PREPARATION
from topicflow.config import Config
from topicflow.pipeline.carrying import carry_results
from topicflow.pipeline.components import Components, check_settings, check_settings_for_given_vectors
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.choice import choose_executor
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.joining import join_shards
from topicflow.pipeline.reuse import compact
from topicflow.pipeline.stages.fit import fit
from topicflow.pipeline.stages.grow import grow
from topicflow.pipeline.stages.match import match
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.manifest import Manifest


def update_project(
    corpus: Corpus, current: Manifest, config: Config, progress: Progress, notices: list[str], *, refit: bool
) -> Manifest:
    """Take a project's newly ingested rows through to its next version, growing its topics or fitting them afresh."""
    check_settings(config)
    if current.settled.given_dimension:
        check_settings_for_given_vectors(config)
    components = Components(corpus.folder, config, current.settled, progress)
    corpus = compact(corpus, current, components)
    carry_results(corpus.shards, current.shards, PREPARATION, components)
    corpus = choose_executor(components).apply(corpus, PREPARATION)
    if not refit:
        corpus = join_shards(corpus, components, PREPARATION, refit=False)
        growth = grow(corpus, TopicSet.of_version(components, current))
        if not growth.needs_refit:
            return publish_update("refresh", corpus, growth.topic_set, current, notices)
    corpus = join_shards(corpus, components, PREPARATION, refit=True)
    fitted = fit(corpus, components)
    topics = match(fitted, current)
    return publish_update("refit", corpus, topics, current, notices, fitted)
