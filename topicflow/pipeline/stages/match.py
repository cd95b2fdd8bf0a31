"""The match stage: topic ids for a new fit's clusters, with the ids, names and edits of the last version carried over.

Both fits assign the same texts, and a cluster takes the id of the old topic that had most of its texts.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from topicflow.errors import DamageError
from topicflow.exports.tables import Tables
from topicflow.models.base import TopicModel
from topicflow.models.common.persistence import read_model
from topicflow.models.tracking import matching
from topicflow.models.tracking.added_topics import with_added_topics
from topicflow.models.tracking.splits import divide_by_labels
from topicflow.pipeline.assigner import Assigner
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.sampling import coded_parts, moved_passages, sample_passages
from topicflow.pipeline.topic_set import Fit, TopicSet
from topicflow.pipeline.topic_tables import (
    ids_of_added_topics,
    ids_of_exemplars,
    keys_of_exemplars,
    read_added_topics,
    read_code_corrections,
    read_exemplars,
    read_fixed_passages,
    read_moves,
)
from topicflow.pipeline.topic_updates import (
    add_clusters,
    add_empty_cluster,
    with_division,
    with_exemplars,
    with_fixed_passages,
    with_moves,
)
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, ResolvedSettings, Topic
from topicflow.support.notices import notify

# A new cluster is a part of an old topic only if it has this share of the old texts that its size would suggest.
# With fewer, it is mostly new text, and so a birth.
_OLD_SHARE_OF_A_PART = 0.4

# A name that fits less than this share of its topic's texts misleads. Two equal topics in one are well below it.
_LEAST_SHARE_FOR_A_NAME = 0.6

# Enough texts for a topic of one in a thousand to have ten of them.
_TEXTS_TO_MATCH_ON = 10_000

# A classifier for a lost topic cannot be learned from fewer texts than this.
_FEWEST_TO_REBUILD = 3

# A lost topic is split off again from one that has this share of its texts. Any other is gathered from all topics.
_LEAST_SHARE_IN_ONE_TOPIC = 0.8


def match(fit: Fit, resolved: ResolvedSettings, previous: Manifest | None) -> TopicSet:
    """Give each of a fit's clusters a topic: numbered by size in a new project, and otherwise the id that it had."""
    topics = fit.topic_set
    if previous is None:
        for cluster in _numbering_order(fit):
            topics = topics.with_new_topic([cluster])
        return topics

    has_new_encoder = previous.resolved.encoder != resolved.encoder
    comparison = _compare(topics, previous, has_new_encoder=has_new_encoder)
    topics = _carry_ids(fit, previous, comparison)
    topics = _with_a_live_topic(_with_current_guides(topics))
    topics = _carry_corrections(topics, previous, comparison, fit.passages, has_new_encoder=has_new_encoder)
    _announce_outgrown_names(topics, comparison)
    return _log_losses(topics.with_code_marks(), previous, comparison)


def _numbering_order(fit: Fit) -> list[int]:
    """Return the clusters in the order that they get new ids: guided ones as listed, and then the largest first."""
    sizes = fit.cluster_sizes
    n_guided = len(fit.topic_set.model.supplied_names)
    unguided = sorted(range(n_guided, len(sizes)), key=lambda cluster: -sizes[cluster])
    return [*range(n_guided), *unguided]


@dataclass(frozen=True)
class _Comparison:
    """The contingency table of the last version's topics and the new model's clusters, on the same texts.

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


def _compare(topics: TopicSet, previous: Manifest, *, has_new_encoder: bool) -> _Comparison:
    """Let the last version and the new model each assign a sample of the last version's texts."""
    folder = topics.folder
    model = topics.model
    texts = sample_passages(
        Corpus.of_version(folder, previous),
        _TEXTS_TO_MATCH_ON,
        unit=previous.resolved.unit,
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
            texts = _embedded_again(texts, topics)
        features = texts.features(model)
        clusters = with_added_topics(model.shares(features), topics.added, features, texts.words).argmax(axis=1)
        is_junk = clusters >= model.n_topics_
        new_clusters = np.where(model.familiarity_.is_familiar(features) | is_junk, clusters, -1)
    shared = matching.overlaps(old_topics, new_clusters, len(previous.topics), model.n_topics_ + len(topics.added))
    return _Comparison(texts, old_topics, new_clusters, shared)


def _old_topics(folder: ProjectFolder, previous: Manifest, texts: Passages) -> np.ndarray:
    """Return each text's topic id in the last version, before any retirement, or -1 if it was unfamiliar."""
    # Loaded with no encoder, since the project's may have changed, and the texts bring their vectors.
    model = TopicModel.from_saved(read_model(folder.verified(previous.model)))
    added = read_added_topics(folder, previous.tables)
    exemplars = read_exemplars(folder, previous.tables)
    assigner = Assigner(model, added, previous.topics, (), exemplars, read_code_corrections(folder, previous.tables))
    assignments = assigner.assign(texts.features(model), texts.words)
    topic_of_cluster = {cluster: topic.id for topic in previous.topics for cluster in topic.clusters}
    topic_ids = [topic_of_cluster[cluster] for cluster in assignments.clusters]
    return np.where(assignments.familiar, topic_ids, -1)


def _stored_topics(folder: ProjectFolder, previous: Manifest, texts: Passages) -> np.ndarray:
    """Return each text's topic id as the last version stored it, or -1 if it had none."""
    wanted = set(texts.ids)
    topic_at: dict[tuple[str, int], int] = {}
    for table in Tables(folder, previous).shard_tables(["id"], ["topic", "segments", "mentions"]):
        for row in table.to_pylist():
            if row["id"] in wanted and row["topic"] is not None:
                parts_by_unit = {"segment": row["segments"], "clause": row["mentions"]}
                parts = parts_by_unit.get(previous.resolved.unit, [row | {"start": 0}])
                topic_at.update({(row["id"], part["start"]): part["topic"] for part in parts})
    places = zip(texts.ids, texts.spans, strict=True)
    return np.array([topic_at.get((document_id, start), -1) for document_id, (start, _) in places])


def _carry_ids(fit: Fit, previous: Manifest, comparison: _Comparison) -> TopicSet:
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


def _with_current_guides(topics: TopicSet) -> TopicSet:
    """Give each guided topic the description that its guide has now, if it has one."""
    for cluster, name in enumerate(topics.model.supplied_names):
        _, description = topics.model.proposed_heading(cluster)
        for topic in topics.topics:
            if description and topic.guide == name and cluster in topic.clusters:
                topics = topics.with_edit(topic.id, description=description)
    return topics


def _new_guides(model: TopicModel, old_topics: Sequence[Topic]) -> list[int]:
    """Return the clusters of the guides that no topic has had."""
    old_names = {topic.guide for topic in old_topics}
    return [cluster for cluster, name in enumerate(model.supplied_names) if name not in old_names]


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


def _matched_topics(model: TopicModel, old_topics: Sequence[Topic], comparison: _Comparison) -> dict[int, int]:
    """Return the old topic id of each cluster that has one. Known guides go by name, and the rest by their texts."""
    id_of_guide = {topic.guide: topic.id for topic in old_topics if topic.guide and topic.clusters}
    topic_of_cluster = {}
    for cluster, name in enumerate(model.supplied_names):
        if name in id_of_guide:
            topic_of_cluster[cluster] = id_of_guide[name]

    new_guides = _new_guides(model, old_topics)
    known_guides = [cluster for cluster in range(len(model.supplied_names)) if cluster not in new_guides]
    retired_ids = [topic.id for topic in old_topics if topic.retired]
    unmatched = comparison.shared.copy()
    unmatched[:, known_guides] = 0
    unmatched[list(topic_of_cluster.values())] = 0
    # A user who adds a guide wants its topic, even one that they once retired.
    unmatched[np.ix_(retired_ids, new_guides)] = 0
    if model.codes:
        # A code that has left the codebook lives on only as a new code with its texts, which is its new name.
        removed_ids = [topic.id for topic in old_topics if topic.guide and topic.guide not in model.supplied_names]
        unmatched[removed_ids, len(model.supplied_names) :] = 0
    else:
        unmatched[[topic.id for topic in old_topics if topic.uncoded]] = 0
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

    for cluster in range(len(model.supplied_names), len(comparison.new_sizes)):
        if cluster not in topic_of_cluster:
            owner = _owner_among_corrected(comparison, cluster, old_topics, taken=set(topic_of_cluster.values()))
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


def _announce_outgrown_names(topics: TopicSet, comparison: _Comparison) -> None:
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


def _log_losses(topics: TopicSet, previous: Manifest, comparison: _Comparison) -> TopicSet:
    """Log each lost topic as merged into the one that took most of its texts, or else as retired."""
    live = [topic for topic in topics.topics if topic.is_live]
    for lost in _lost_topics(topics, previous):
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


def _lost_topics(topics: TopicSet, previous: Manifest) -> list[Topic]:
    """Return the topics that were live and now have no cluster."""
    return [topic for topic in previous.live_topics if not topics.topics[topic.id].clusters]


def _embedded_again(texts: Passages, topics: TopicSet) -> Passages:
    """Return the texts with vectors from the project's new encoder, or with none if the new model uses none."""
    encoder = topics.stored_model.cached_encoder
    if encoder and topics.model.uses_embeddings:
        return replace(texts, vectors=list(encoder.encode(texts.texts)))
    return replace(texts, vectors=[])


def _owner_among_corrected(
    comparison: _Comparison, cluster: int, old_topics: Sequence[Topic], taken: Collection[int]
) -> int | None:
    """Return the topic that is to have a cluster which joins several of the user's own, none of them large enough."""
    free = [topic.id for topic in old_topics if topic.is_shaped and topic.is_live and topic.id not in taken]
    shared = comparison.shared[free, cluster]
    if shared.any() and 2 * shared.sum() >= comparison.new_sizes[cluster]:
        return free[shared.argmax()]
    return None


def _carry_corrections(
    topics: TopicSet, previous: Manifest, comparison: _Comparison, sample: Passages, *, has_new_encoder: bool
) -> TopicSet:
    """Keep what the user did to the last version's topics. `sample` is the one that the new model was fitted on."""
    moves = read_moves(topics.folder, previous.tables)
    destinations = {move.topic for move in moves}
    topics = _split_again(topics, previous, comparison)
    topics = _rebuild_edited_topics(topics, previous, comparison, destinations)
    for topic in _lost_topics(topics, previous):
        if topic.id in destinations:
            topics = add_empty_cluster(topics)
            topics = topics.with_edit(topic.id, clusters=[topics.assigner.n_clusters - 1])
    topics = with_fixed_passages(with_moves(topics, moves), read_fixed_passages(topics.folder, previous.tables))
    return _with_exemplars_again(topics, previous, sample, has_new_encoder=has_new_encoder)


def _split_again(topics: TopicSet, previous: Manifest, comparison: _Comparison) -> TopicSet:
    """Split each lost topic from the one that took it in, if the user has split, made or ignored either."""
    lost = _lost_topics(topics, previous)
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
    topics: TopicSet, previous: Manifest, comparison: _Comparison, destinations: Collection[int]
) -> TopicSet:
    """Keep each topic that the user has worked on and the new fit lacks, as a cluster added beside the model's."""
    sizes = comparison.old_sizes
    rebuilt = []
    for topic in _lost_topics(topics, previous):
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


def _with_exemplars_again(topics: TopicSet, previous: Manifest, sample: Passages, *, has_new_encoder: bool) -> TopicSet:
    """Fit the last version's exemplars again, for the new model."""
    ids = ids_of_exemplars(topics.folder, previous.tables)
    if not ids:
        return topics
    corpus = Corpus.of_version(topics.folder, previous)
    keys = keys_of_exemplars(topics.folder, previous.tables)
    moved = moved_passages(corpus, topics, [move for move in topics.moves if move.key in keys])
    parts = coded_parts(corpus, ids if topics.model.codes else ())
    if n_gone := len(ids.difference(moved.ids)):
        notify(f"{n_gone:,} moved document(s) are no longer in the project, so the new fit does not learn from them.")
    if len(moved) and has_new_encoder:
        moved = _embedded_again(moved, topics)
    if len(parts) and has_new_encoder:
        parts = _embedded_again(parts, topics)
    return with_exemplars(topics, moved, parts, sample)
