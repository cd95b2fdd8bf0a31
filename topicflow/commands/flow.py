"""The last stages of a refresh or an edit, which end in a new version."""

from topicflow.commands.forget import publish_pruned
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.choice import choose_executor
from topicflow.pipeline.sample import draw_sample
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.describe import describe, needs_describing
from topicflow.pipeline.stages.publish import build_manifest, publish
from topicflow.pipeline.stages.score import score
from topicflow.pipeline.topic_set import Fit, TopicSet
from topicflow.store.manifest import Action, Manifest


def publish_update(
    action: Action, corpus: Corpus, topics: TopicSet, current: Manifest, notices: list[str], fit: Fit | None = None
) -> Manifest:
    """Assign a project's rows, describe and score its topics again if that is due, and publish the next version."""
    corpus = choose_executor(topics.components).apply(corpus, [assign(topics)])
    if needs_describing(corpus, topics, current):
        sample = draw_sample(corpus, topics, fit)
        topics = describe(corpus, topics, sample, current)
        topics = score(topics, sample)
    if not corpus.changes.removed:
        return publish(action, corpus, topics, current, notices)
    topics.components.report_chat()
    manifest = build_manifest(action, corpus, topics)
    return publish_pruned(corpus.folder, manifest, current, topics.changes, notices, corpus.changes.new_ids)
