"""Splitting a topic, into its subtopics or into a number of parts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from numbers import Integral

import numpy as np

from topicflow.editing.draft import Draft
from topicflow.editing.naming import named_by_user
from topicflow.editing.topics import live_topic
from topicflow.errors import ConfigError
from topicflow.models.common.features import Features
from topicflow.models.tracking.exemplars import move_key
from topicflow.models.tracking.splits import Division, divide_by_centroids, divide_into
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.sampling import draw_sample, moved_passages
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_updates import with_division, with_moves
from topicflow.store.manifest import Topic

# A part of fewer different texts than this has no keywords, and could not be found again by a refit.
_FEWEST_TEXTS_PER_PART = 3


def split(draft: Draft, parts_by_topic: Mapping[int, int | None]) -> TopicSet:
    """Split topics. The largest part of each keeps the id, and the name too if the user gave it."""
    user_named = named_by_user(draft.folder, draft.current)
    user_named.update(change.topic for change in draft.topics.changes if change.change == "renamed")
    for topic_id, n_parts in parts_by_topic.items():
        draft = replace(draft, topics=_split_one(draft, topic_id, n_parts, user_named))
    return draft.topics


def _split_one(draft: Draft, topic_id: int, n_parts: int | None, user_named: Collection[int]) -> TopicSet:
    corpus, topics, config = draft.corpus, draft.topics, draft.config
    topic = live_topic(topics.topics, topic_id)
    if n_parts is not None and not (isinstance(n_parts, Integral) and n_parts >= 2):
        raise ConfigError(f"Cannot split topic {topic_id} into {n_parts!r} part(s). Ask for 2 or more.")
    sample = draw_sample(corpus, topics, config.model)
    rows = np.flatnonzero(topics.assigner.ids[sample.assignments.topics] == topic.id)
    division = _divide(topics, topic, sample.features.take(rows), n_parts, config.seed)

    first_cluster = topics.assigner.n_clusters
    topics = with_division(topics, topic.id, division, sample.passages.take(rows))
    topics = topics.with_edit(topic.id, corrected=True)
    if topic.id not in user_named:
        topics = topics.with_edit(topic.id, name="", description="")
    id_of_part = [topic.id]
    for cluster in range(first_cluster, topics.assigner.n_clusters):
        part_id = len(topics.topics)
        topics = topics.with_new_topic([cluster]).with_edit(part_id, corrected=True, ignored=topic.ignored)
        topics = topics.with_change(Change("split", part_id, [topic.id]))
        id_of_part.append(part_id)
    return _share_out_moves(corpus, topics, division, id_of_part)


def _divide(topics: TopicSet, topic: Topic, members: Features, n_parts: int | None, seed: int) -> Division:
    """Divide a topic's texts. With no `n_parts` that is by its subtopics, or in two if it has only one."""
    n_wanted = n_parts or 2
    if len(members) < n_wanted * _FEWEST_TEXTS_PER_PART:
        raise ConfigError(
            f"Topic {topic.id} has {len(members)} different text(s), too few for {n_wanted} parts of at least "
            f"{_FEWEST_TEXTS_PER_PART}. Ask for fewer parts, or move its documents with --move."
        )
    hierarchy = topics.assigner.hierarchy
    centroids = hierarchy.subtopic_vectors[np.isin(hierarchy.parents, topic.clusters)]
    centroids = centroids[centroids.any(axis=1)]
    if n_parts is None and len(centroids) > 1:
        division = divide_by_centroids(members.vectors, centroids)
        if len(division.biases) > 1:
            return division
    division = divide_into(members, n_wanted, seed)
    if len(division.biases) < n_wanted:
        raise ConfigError(f"The texts of topic {topic.id} are too alike to make {n_wanted} parts. Ask for fewer.")
    return division


def _share_out_moves(corpus: Corpus, topics: TopicSet, division: Division, id_of_part: list[int]) -> TopicSet:
    """Give each text that was moved to the topic the part that it fits best."""
    own = {move for move in topics.moves if move.topic == id_of_part[0]}
    texts = moved_passages(corpus, topics, own)
    if not len(texts):
        return topics
    parts = division.parts(texts.features(topics.model).vectors)
    part_of_key = dict(zip(map(move_key, texts.stored_texts), parts, strict=True))
    shared_out = [replace(move, topic=id_of_part[part_of_key.get(move.key, 0)]) for move in own]
    return with_moves(topics, [*shared_out, *(move for move in topics.moves if move not in own)])
