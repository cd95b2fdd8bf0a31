"""Adding clusters to a fitted model, each as a one-vs-rest classifier that can only take texts from the others."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from topicflow.hashing import text_key
from topicflow.pipeline import reference_texts
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.reference_texts import ADDED_TEXTS, ADDED_TOPICS, WORD_FREQUENCIES
from topicflow.pipeline.topic_set import TopicSet
from topicflow.tracking.added_topics import AddedTopic, fit_added_topic

# A classifier that wins less than half of its own group has not found what sets the group apart.
_LEAST_RECALL = 0.5


@dataclass(frozen=True)
class AddedClusters:
    """A topic set with more clusters, and the new cluster of each group that could be told from the other texts."""

    topic_set: TopicSet
    cluster_of_group: dict[int, int]


def add_clusters(topics: TopicSet, texts: Passages, groups: np.ndarray, *, undecided: np.ndarray) -> AddedClusters:
    """Add a cluster for each group of texts. The caller gives each a topic.

    Args:
        topics: The topic set to add to.
        texts: The groups' texts, and others to tell them from.
        groups: Each text's group, from 0 up, or a negative number for none. Of shape (texts,).
        undecided: The texts that count neither for nor against a group. Of shape (texts,).
    """
    features = texts.features(topics.model)
    stop_words = topics.model.all_stop_words()
    added = list(topics.added)
    cluster_of_group = {}
    cluster_of_text = np.full(len(texts), -1)
    for group in range(groups.max() + 1):
        inside = np.flatnonzero(groups == group)
        outside = np.flatnonzero((groups != group) & ~undecided)
        if not len(outside):
            continue
        classifier = fit_added_topic(features, texts.words, inside, outside, stop_words)
        is_won = classifier.log_odds(features, texts.words) > 0
        if is_won[inside].mean() >= _LEAST_RECALL:
            cluster = topics.model.n_topics_ + len(added)
            added.append(classifier)
            cluster_of_group[group] = cluster
            cluster_of_text[is_won] = cluster
    if cluster_of_group:
        members = np.flatnonzero(cluster_of_text >= 0)
        topics = _stored(topics, added, texts.take(members), cluster_of_text[members])
    return AddedClusters(topics, cluster_of_group)


def _stored(topics: TopicSet, added: list[AddedTopic], members: Passages, clusters: np.ndarray) -> TopicSet:
    """Store the classifiers, and add the new clusters' texts to those that later texts are compared with."""
    folder = topics.components.folder
    texts = reference_texts.text_table(members, clusters)
    if ADDED_TEXTS in topics.tables:
        texts = pa.concat_tables([folder.read_table(topics.tables[ADDED_TEXTS]), texts])
    words = reference_texts.word_table(members, folder.read_table(topics.tables[WORD_FREQUENCIES]))

    classifier_hashes = [text_key(classifier.weights.tobytes().hex()).hex() for classifier in added]
    inputs = [topics.model_name, classifier_hashes, members.ids]
    topics = topics.with_table(ADDED_TEXTS, inputs, lambda: texts)
    topics = topics.with_table(WORD_FREQUENCIES, inputs, lambda: words)
    return topics.with_table(ADDED_TOPICS, inputs, lambda: reference_texts.added_topic_table(added))
