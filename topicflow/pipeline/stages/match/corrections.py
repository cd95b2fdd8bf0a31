"""Carrying a user's corrections over to a new fit: the topics that it lacks, the moves, and the lessons."""

from collections.abc import Collection, Sequence

import numpy as np

from topicflow.corrections.splits import divide_by_labels
from topicflow.notices import notify
from topicflow.pipeline.adding import add_clusters, add_empty_cluster
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.correcting import with_division, with_lessons, with_moves
from topicflow.pipeline.correction_tables import ids_of_lessons, read_moves
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.stages.match.comparison import Comparison, embedded_again, lost_topics
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.manifest import Manifest, Topic

# A classifier for a lost topic cannot be learned from fewer texts than this.
_FEWEST_TO_REBUILD = 3

# A lost topic is split off again from one that has this share of its texts. Any other is gathered from all topics.
_LEAST_SHARE_IN_ONE_TOPIC = 0.8


def owner_among_corrected(
    comparison: Comparison, cluster: int, old_topics: Sequence[Topic], taken: Collection[int]
) -> int | None:
    """Return the topic that is to have a cluster which joins several of the user's own, none of them large enough."""
    free = [topic.id for topic in old_topics if topic.is_shaped and topic.is_live and topic.id not in taken]
    shared = comparison.shared[free, cluster]
    if shared.any() and 2 * shared.sum() >= comparison.new_sizes[cluster]:
        return free[shared.argmax()]
    return None


def carry_corrections(
    topics: TopicSet, previous: Manifest, comparison: Comparison, sample: Passages, *, has_new_encoder: bool
) -> TopicSet:
    """Keep what the user did to the last version's topics. `sample` is the one that the new model was fitted on."""
    moves = read_moves(topics.folder, previous.tables)
    destinations = {move.topic for move in moves}
    topics = _split_again(topics, previous, comparison)
    topics = _rebuild_edited_topics(topics, previous, comparison, destinations)
    for topic in lost_topics(topics, previous):
        if topic.id in destinations:
            topics = add_empty_cluster(topics)
            topics = topics.with_edit(topic.id, clusters=[topics.assigner.n_clusters - 1])
    topics = with_moves(topics, moves)
    return _learn_again(topics, previous, sample, has_new_encoder=has_new_encoder)


def _split_again(topics: TopicSet, previous: Manifest, comparison: Comparison) -> TopicSet:
    """Split each lost topic from the one that took it in, if the user has split, made or ignored either."""
    lost = lost_topics(topics, previous)
    for host in [topic for topic in topics.topics if topic.is_live]:
        rows = np.flatnonzero(np.isin(comparison.new_clusters, host.clusters) & (comparison.old_topics >= 0))
        old_topics = comparison.old_topics[rows]
        labels = np.zeros(len(rows), np.int64)
        parts = []
        for topic in lost:
            is_own = old_topics == topic.id
            least = max(_FEWEST_TO_REBUILD, _LEAST_SHARE_IN_ONE_TOPIC * comparison.old_sizes[topic.id])
            if (topic.is_shaped or host.is_shaped) and is_own.sum() >= least:
                parts.append(topic)
                labels[is_own] = len(parts)
        if not parts or labels.all():
            continue
        members = comparison.texts.take(rows)
        first_cluster = topics.assigner.n_clusters
        division = divide_by_labels(members.features(topics.model).vectors, labels)
        topics = with_division(topics, host.id, division, members)
        for cluster, topic in enumerate(parts, first_cluster):
            topics = topics.with_edit(topic.id, clusters=[cluster])
            notify(f"The new fit joins topic {topic.id}, {topic.name!r}, with topic {host.id}; they are kept apart.")
    return topics


def _rebuild_edited_topics(
    topics: TopicSet, previous: Manifest, comparison: Comparison, destinations: Collection[int]
) -> TopicSet:
    """Keep each topic that the user has worked on and the new fit lacks, as a cluster added beside the model's."""
    sizes = comparison.old_sizes
    rebuilt = []
    for topic in lost_topics(topics, previous):
        is_worked_on = topic.edited or topic.is_shaped or topic.id in destinations
        if is_worked_on and _FEWEST_TO_REBUILD <= sizes[topic.id] < sizes.sum():
            rebuilt.append(topic)
    if not rebuilt:
        return topics
    groups = np.full(len(comparison.texts), -1)
    for group, topic in enumerate(rebuilt):
        groups[comparison.old_topics == topic.id] = group
    added = add_clusters(topics, comparison.texts, groups, undecided=comparison.old_topics < 0)
    topics = added.topic_set
    for group, cluster in added.cluster_of_group.items():
        topic = rebuilt[group]
        topics = topics.with_edit(topic.id, clusters=[cluster])
        notify(f"The new fit lacks the edited topic {topic.id}, {topic.name!r}; it is kept beside it.")
    return topics


def _learn_again(topics: TopicSet, previous: Manifest, sample: Passages, *, has_new_encoder: bool) -> TopicSet:
    """Teach the new model the moves that the last one had learned from."""
    ids = ids_of_lessons(topics.folder, previous.tables)
    if not ids:
        return topics
    documents = sample_passages(Corpus.of_version(topics.folder, previous), 0, by_segment=False, always=ids)
    if n_gone := len(ids.difference(documents.ids)):
        notify(f"{n_gone:,} moved document(s) are no longer in the project, so the new fit does not learn from them.")
    if len(documents) and has_new_encoder:
        documents = embedded_again(documents, topics)
    return with_lessons(topics, documents, sample)
