"""Comparing a new fit with the last version, by where each puts the same texts."""

from dataclasses import dataclass, replace

import numpy as np

from topicflow.errors import DamageError
from topicflow.models.base import TopicModel
from topicflow.models.common.persistence import read_model
from topicflow.notices import notify
from topicflow.outputs.tables import Tables
from topicflow.pipeline.assigner import Assigner
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.correction_tables import read_lessons
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.reference_texts import ids_of_added_topics, read_added_topics
from topicflow.pipeline.sampling import sample_passages
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Topic
from topicflow.tracking import matching
from topicflow.tracking.added_topics import with_added_topics

# Enough texts for a topic of one in a thousand to have ten of them.
_TEXTS_TO_MATCH_ON = 10_000


@dataclass(frozen=True)
class Comparison:
    """How the last version and the new model divide the same texts.

    Attributes:
        texts: A sample of the last version's passages.
        old_topics: Each text's old topic id, retired ones included, or -1 if it was unfamiliar.
        new_clusters: Each text's cluster in the new fit, or -1 if it is unfamiliar.
        shared: How many texts each old topic has in common with each new cluster. Of shape (topics, clusters).
    """

    texts: Passages
    old_topics: np.ndarray
    new_clusters: np.ndarray
    shared: np.ndarray

    @property
    def old_sizes(self) -> np.ndarray:
        """How many familiar texts each old topic has."""
        return np.bincount(self.old_topics[self.old_topics >= 0], minlength=len(self.shared))

    @property
    def new_sizes(self) -> np.ndarray:
        """How many of those each new cluster has."""
        return self.shared.sum(axis=0)

    def main_source(self, cluster: int) -> int | None:
        """Return the old topic that at least half of a new cluster's texts came from, if there is one."""
        return matching.majority(self.shared[:, cluster], self.new_sizes[cluster])


def compare(topics: TopicSet, previous: Manifest, *, has_new_encoder: bool) -> Comparison:
    """Let the last version and the new model each assign a sample of the last version's texts."""
    folder = topics.folder
    model = topics.model
    texts = sample_passages(
        Corpus.of_version(folder, previous),
        _TEXTS_TO_MATCH_ON,
        by_segment=previous.settled.unit == "segment",
        always=ids_of_added_topics(folder, previous.tables),
    )
    old_topics = np.zeros(0, np.int64)
    new_clusters = np.zeros(0, np.int64)
    if len(texts):
        try:
            old_topics = _old_topics(folder, previous, texts)
        except DamageError as error:
            notify(f"{error.file} {error.fault}, so the new topics are matched with the stored assignments.")
            old_topics = _stored_topics(folder, previous, texts)
        if has_new_encoder:
            texts = embedded_again(texts, topics)
        features = texts.features(model)
        clusters = with_added_topics(model.shares(features), topics.added, features, texts.words).argmax(axis=1)
        is_filler = clusters >= model.n_topics_
        new_clusters = np.where(model.familiarity_.knows(features) | is_filler, clusters, -1)
    shared = matching.overlaps(old_topics, new_clusters, len(previous.topics), model.n_topics_ + len(topics.added))
    return Comparison(texts, old_topics, new_clusters, shared)


def lost_topics(topics: TopicSet, previous: Manifest) -> list[Topic]:
    """Return the topics that were live and now have no cluster."""
    return [topic for topic in previous.live_topics if not topics.topics[topic.id].clusters]


def _old_topics(folder: ProjectFolder, previous: Manifest, texts: Passages) -> np.ndarray:
    """Return each text's topic id in the last version, before any retirement, or -1 if it was unfamiliar."""
    # Loaded with no encoder, since the project's may have changed, and the texts bring their vectors.
    model = TopicModel.from_saved(read_model(folder.verified(previous.model)))
    added = read_added_topics(folder, previous.tables)
    assigner = Assigner(model, added, previous.topics, lessons=read_lessons(folder, previous.tables))
    assignments = assigner.assign(texts.features(model), texts.words)
    topic_of_cluster = {cluster: topic.id for topic in previous.topics for cluster in topic.clusters}
    topic_ids = [topic_of_cluster[cluster] for cluster in assignments.clusters]
    return np.where(assignments.familiar, topic_ids, -1)


def _stored_topics(folder: ProjectFolder, previous: Manifest, texts: Passages) -> np.ndarray:
    """Return each text's topic id as the last version stored it, or -1 if it had none."""
    wanted = set(texts.ids)
    topic_at: dict[tuple[str, int], int] = {}
    for table in Tables(folder, previous).shard_tables(["id"], ["topic", "segments"]):
        for row in table.to_pylist():
            if row["id"] in wanted and row["topic"] is not None:
                parts = row["segments"] if previous.settled.unit == "segment" else [row | {"start": 0}]
                topic_at.update({(row["id"], part["start"]): part["topic"] for part in parts})
    places = zip(texts.ids, texts.spans, strict=True)
    return np.array([topic_at.get((document_id, start), -1) for document_id, (start, _) in places])


def embedded_again(texts: Passages, topics: TopicSet) -> Passages:
    """Return the texts with vectors from the project's new encoder, or with none if the new model uses none."""
    encoder = topics.stored_model.cached_encoder
    if encoder and topics.model.uses_embeddings:
        return replace(texts, vectors=list(encoder.encode(texts.texts)))
    return replace(texts, vectors=[])
