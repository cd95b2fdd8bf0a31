"""Putting a user's corrections into a topic set, as an edit does at first and a refit does again."""

from collections.abc import Collection

import numpy as np

from topicflow.corrections.lessons import fit_lessons
from topicflow.corrections.moves import move_key
from topicflow.corrections.splits import Division, as_added_topics
from topicflow.pipeline.adding import add_parts
from topicflow.pipeline.correction_tables import LESSONS, MOVED_TEXTS, Move, lesson_table, move_table
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.topic_set import TopicSet


def with_moves(topics: TopicSet, moves: Collection[Move]) -> TopicSet:
    """Return the topics with these moves in place of those they had."""
    if not moves:
        return topics.without_table(MOVED_TEXTS)
    inputs = [(move.id, move.key.hex(), move.topic) for move in sorted(moves)]
    return topics.with_table(MOVED_TEXTS, inputs, lambda: move_table(moves))


def with_division(topics: TopicSet, topic_id: int, division: Division, members: Passages) -> TopicSet:
    """Add a last cluster for each part of a topic but the first. The caller gives each a topic."""
    features = members.features(topics.model)
    parts = as_added_topics(division, features, topics.topics[topic_id].clusters, topics.assigner.n_clusters)
    return add_parts(topics, parts, members)


def with_lessons(topics: TopicSet, documents: Passages, others: Passages) -> TopicSet:
    """Learn from those of the whole `documents` that are moved, in place of any earlier lessons.

    `others` is a sample of the corpus, which says how far each lesson reaches.
    """
    topics = topics.without_table(LESSONS)
    assigner = topics.assigner
    moves = {(move.id, move.key) for move in topics.moves}
    places = zip(documents.ids, map(move_key, documents.stored_texts), strict=True)
    documents = documents.take([position for position, place in enumerate(places) if place in moves])
    if not len(documents):
        return topics

    features = documents.features(topics.model)
    shares = assigner.cluster_shares(features, documents.words)
    is_in_chosen_topic = assigner.position_of_cluster == assigner.moved_to(documents.stored_texts)[:, None]
    clusters = np.where(is_in_chosen_topic, shares, -1).argmax(axis=1)
    lessons = fit_lessons(features.vectors, shares, clusters, others.features(topics.model).vectors, len(assigner.live))
    table = lesson_table(documents.ids, lessons)
    return topics.with_table(LESSONS, table.to_pydict(), lambda: table)
