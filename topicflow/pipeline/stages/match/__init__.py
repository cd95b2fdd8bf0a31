"""The match stage: topic ids for a new fit's clusters, with the ids, names and edits of the last version carried over.

Both fits assign the same texts, and a cluster takes the id of the old topic that had most of its texts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topicflow.models.base import TopicModel
from topicflow.notices import notify
from topicflow.pipeline.changes import Change
from topicflow.pipeline.stages.match.comparison import Comparison, compare, lost_topics
from topicflow.pipeline.stages.match.corrections import carry_corrections, owner_among_corrected
from topicflow.pipeline.topic_set import Fit, TopicSet
from topicflow.store.manifest import Manifest, Settled, Topic
from topicflow.tracking import matching

# A new cluster is a part of an old topic only if it has this share of the old texts that its size would suggest.
# With fewer, it is mostly new text, and so a birth.
_OLD_SHARE_OF_A_PART = 0.4

# A name that fits less than this share of its topic's texts misleads. Two equal topics in one are well below it.
_LEAST_SHARE_FOR_A_NAME = 0.6


def match(fit: Fit, settled: Settled, previous: Manifest | None) -> TopicSet:
    """Give each of a fit's clusters a topic: numbered by size in a new project, and otherwise the id that it had."""
    topics = fit.topic_set
    if previous is None:
        for cluster in _numbering_order(fit):
            topics = topics.with_new_topic([cluster])
        return topics

    has_new_encoder = previous.settled.encoder != settled.encoder
    comparison = compare(topics, previous, has_new_encoder=has_new_encoder)
    topics = _carry_ids(fit, previous, comparison)
    topics = _with_a_live_topic(topics)
    topics = carry_corrections(topics, previous, comparison, fit.passages, has_new_encoder=has_new_encoder)
    _announce_outgrown_names(topics, comparison)
    return _log_losses(topics, previous, comparison)


def _numbering_order(fit: Fit) -> list[int]:
    """Return the clusters in the order that they get new ids: guided ones as listed, and then the largest first."""
    sizes = fit.cluster_sizes
    n_guided = len(fit.topic_set.model.given_names)
    unguided = sorted(range(n_guided, len(sizes)), key=lambda cluster: -sizes[cluster])
    return [*range(n_guided), *unguided]


def _carry_ids(fit: Fit, previous: Manifest, comparison: Comparison) -> TopicSet:
    """Give each cluster to the old topic that it matches, or else to a new topic."""
    emptied = [topic.model_copy(update={"clusters": []}) for topic in previous.topics]
    topics = replace(fit.topic_set, topics=emptied)
    topic_of_cluster = _matched_topics(topics.model, previous.topics, comparison)
    cluster_shares = fit.cluster_sizes / len(fit.passages)
    for cluster in _numbering_order(fit):
        if cluster in topic_of_cluster:
            topic = topics.topics[topic_of_cluster[cluster]]
            topics = topics.with_edit(topic.id, clusters=[*topic.clusters, cluster])
            if cluster in _new_guides(topics.model, previous.topics):
                topics = _under_guide(topics, topic, cluster)
            continue
        new_id = len(topics.topics)
        source = comparison.main_source(cluster)
        old_texts_of_a_part = _OLD_SHARE_OF_A_PART * cluster_shares[cluster] * len(comparison.texts)
        if source is not None and comparison.new_sizes[cluster] >= old_texts_of_a_part:
            change = Change("split", new_id, [source])
        else:
            change = Change("born", new_id)
        topics = topics.with_new_topic([cluster]).with_change(change)
    return topics


def _new_guides(model: TopicModel, old_topics: Sequence[Topic]) -> list[int]:
    """Return the clusters of the guides that no topic has had."""
    old_names = {topic.guide for topic in old_topics}
    return [cluster for cluster, name in enumerate(model.given_names) if name not in old_names]


def _under_guide(topics: TopicSet, topic: Topic, cluster: int) -> TopicSet:
    """Make an old topic that of a new guide. It takes the guide's name, unless the user has edited it."""
    name, description = topics.model.proposed_heading(cluster)
    topics = topics.with_edit(topic.id, guide=name)
    if topic.name == name:
        return topics
    if topic.edited:
        notify(f"The guide {name!r} is the edited topic {topic.id}, which keeps its name, {topic.name!r}.")
        return topics
    topics = topics.with_edit(topic.id, name=name, description=description)
    return topics.with_change(Change("renamed", topic.id, detail=f"was {topic.name}"))


def _matched_topics(model: TopicModel, old_topics: Sequence[Topic], comparison: Comparison) -> dict[int, int]:
    """Return the old topic id of each cluster that has one. Known guides go by name, and the rest by their texts."""
    id_of_guide = {topic.guide: topic.id for topic in old_topics if topic.guide and topic.clusters}
    topic_of_cluster = {}
    for cluster, name in enumerate(model.given_names):
        if name in id_of_guide:
            topic_of_cluster[cluster] = id_of_guide[name]

    new_guides = _new_guides(model, old_topics)
    known_guides = [cluster for cluster in range(len(model.given_names)) if cluster not in new_guides]
    retired_ids = [topic.id for topic in old_topics if topic.retired]
    unmatched = comparison.shared.copy()
    unmatched[:, known_guides] = 0
    unmatched[list(topic_of_cluster.values())] = 0
    # A user who adds a guide wants its topic, even one that they once retired.
    unmatched[np.ix_(retired_ids, new_guides)] = 0
    is_edited = np.array([topic.edited for topic in old_topics])
    topic_of_cluster |= matching.match(unmatched, comparison.old_sizes, comparison.new_sizes, is_edited)

    # What the user merged, retired, made or ignored stays so, however many parts the new fit cuts it into.
    for cluster in range(len(comparison.new_sizes)):
        source = comparison.main_source(cluster)
        if cluster in topic_of_cluster or cluster in new_guides or source is None:
            continue
        was_merged = old_topics[source].edited and len(old_topics[source].clusters) > 1
        if was_merged or old_topics[source].retired or old_topics[source].is_shaped:
            topic_of_cluster[cluster] = source

    for cluster in range(len(model.given_names), len(comparison.new_sizes)):
        if cluster not in topic_of_cluster:
            owner = owner_among_corrected(comparison, cluster, old_topics, taken=set(topic_of_cluster.values()))
            if owner is not None:
                topic_of_cluster[cluster] = owner
    return topic_of_cluster


def _with_a_live_topic(topics: TopicSet) -> TopicSet:
    """Give the clusters new topics if every one of them went to a retired topic, since every text needs a topic."""
    if any(topic.is_live for topic in topics.topics):
        return topics
    for retired in [topic for topic in topics.topics if topic.clusters]:
        topics = topics.with_change(Change("born", len(topics.topics)))
        topics = topics.with_new_topic(retired.clusters)
        topics = topics.with_edit(retired.id, clusters=[])
    return topics


def _announce_outgrown_names(topics: TopicSet, comparison: Comparison) -> None:
    """Warn of each edited topic that has taken in so many other texts that its name may no longer fit."""
    n_fitted = topics.model.n_topics_
    shared = comparison.shared.copy()
    # A topic that is kept beside the fit takes its texts back.
    shared[[topic.id for topic in topics.topics[: len(shared)] if max(topic.clusters, default=0) >= n_fitted]] = 0
    for topic in topics.topics:
        if not (topic.edited and topic.is_live):
            continue
        texts_by_old_topic = shared[:, [cluster for cluster in topic.clusters if cluster < n_fitted]].sum(axis=1)
        n_texts = texts_by_old_topic.sum()
        if texts_by_old_topic[topic.id] < _LEAST_SHARE_FOR_A_NAME * n_texts:
            notify(
                f"The edited topic {topic.id}, {topic.name!r}, has taken in other topics: only "
                f"{texts_by_old_topic[topic.id] / n_texts:.0%} of its texts were its own. Check that the name still "
                "fits, and if not, rename it with `topicflow edit`, or refit with more topics."
            )


def _log_losses(topics: TopicSet, previous: Manifest, comparison: Comparison) -> TopicSet:
    """Log each lost topic as merged into the one that took most of its texts, or else as retired."""
    live = [topic for topic in topics.topics if topic.is_live]
    for lost in lost_topics(topics, previous):
        texts_taken = []
        for topic in live:
            fitted_clusters = [cluster for cluster in topic.clusters if cluster < topics.model.n_topics_]
            texts_taken.append(comparison.shared[lost.id, fitted_clusters].sum())
        heir = matching.majority(np.array(texts_taken), comparison.old_sizes[lost.id])
        change = Change("retired", lost.id) if heir is None else Change("merged", lost.id, [live[heir].id])
        topics = topics.with_change(change)
        if lost.edited or lost.is_shaped:
            notify(f"The edited topic {lost.id}, {lost.name!r}, has too few texts left to be kept.")
    return topics
