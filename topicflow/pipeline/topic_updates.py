"""Changing a `TopicSet` after the fit: added clusters, splits, moves, boundaries and exemplars.

Refreshes and edits do this, and a refit does it again. An added cluster only takes texts from the others, and never
moves one between them.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa

from topicflow.models.tracking.added_topics import AddedTopic, empty_topic, fit_added_topic
from topicflow.models.tracking.code_corrections import CodeCorrections, errors_of_mention, errors_of_move
from topicflow.models.tracking.exemplars import fit_exemplars
from topicflow.models.tracking.splits import Division, as_added_topics
from topicflow.pipeline import topic_tables
from topicflow.pipeline.assigner import Assigner
from topicflow.pipeline.cuts import FixedPassage
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import (
    ADDED_TEXTS,
    ADDED_TOPICS,
    EXEMPLARS,
    FITTED_TEXTS,
    FIXED_PASSAGES,
    MOVED_TEXTS,
    WORD_FREQUENCIES,
    Move,
    code_correction_table,
    exemplar_table,
    move_table,
)
from topicflow.support.files import text_key

# A classifier that wins less than half of its own group has not found what sets the group apart.
_LEAST_RECALL = 0.5

# A code is far broader than one mistake, so with a codebook an exemplar reaches as far as in topics of this size.
_CLAUSES_LIKE_A_MOVE = 6


@dataclass(frozen=True)
class AddedClusters:
    """A topic set with more clusters, and the new cluster of each group that could be told from the other texts."""

    topic_set: TopicSet
    cluster_of_group: dict[int, int]


def add_clusters(
    topics: TopicSet, texts: Passages, groups: np.ndarray, *, undecided: np.ndarray, all_or_nothing: bool = False
) -> AddedClusters:
    """Add a cluster for each group of texts. The caller gives each a topic.

    Args:
        topics: The topic set to add to.
        texts: The groups' texts, and others to tell them from.
        groups: Each text's group, from 0 up, or a negative number for none. Of shape (texts,).
        undecided: The texts that count neither for nor against a group. Of shape (texts,).
        all_or_nothing: Whether the clusters are to leave the scores of the texts that they do not take as they are.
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
            added.append(replace(classifier, all_or_nothing=all_or_nothing))
            cluster_of_group[group] = cluster
            cluster_of_text[is_won] = cluster
    if cluster_of_group:
        members = np.flatnonzero(cluster_of_text >= 0)
        topics = _with_added_clusters(topics, added, texts.take(members), cluster_of_text[members])
    return AddedClusters(topics, cluster_of_group)


def add_empty_cluster(topics: TopicSet) -> TopicSet:
    """Add a last cluster that takes no text, for a topic that has only the documents moved to it."""
    return _with_classifiers(topics, [*topics.added, empty_topic()])


def with_moves(topics: TopicSet, moves: Collection[Move]) -> TopicSet:
    """Return the topics with these moves in place of those they had."""
    if not moves:
        return topics.without_table(MOVED_TEXTS)
    distinct = sorted(set(moves))
    inputs = [(move.id, move.key.hex(), move.topic, move.kind, move.is_further) for move in distinct]
    return topics.with_table(MOVED_TEXTS, inputs, lambda: move_table(distinct))


def with_fixed_passages(topics: TopicSet, passages: Collection[FixedPassage]) -> TopicSet:
    """Return the topics with these fixed passages in place of those they had."""
    if not passages:
        return topics.without_table(FIXED_PASSAGES)
    distinct = sorted(set(passages))
    inputs = [(passage.id, passage.key.hex(), passage.opening.hex(), passage.n_sentences) for passage in distinct]
    return topics.with_table(FIXED_PASSAGES, inputs, lambda: pa.Table.from_pylist(list(map(asdict, distinct))))


def with_division(topics: TopicSet, topic_id: int, division: Division, members: Passages) -> TopicSet:
    """Add a last cluster for each part of a topic but the first. The caller gives each a topic."""
    features = members.features(topics.model)
    parts = as_added_topics(division, features, topics.topics[topic_id].clusters, topics.assigner.n_clusters)
    return _add_parts(topics, parts, members)


def with_exemplars(topics: TopicSet, moved: Passages, parts: Passages, others: Passages) -> TopicSet:
    """Learn from these `moved` documents, passages and clauses, in place of what was learned before.

    Each becomes an exemplar, and `others`, a sample of the corpus, says how far it reaches. With a codebook, a move
    also corrects the codes of the `parts` that it covers, which reaches further and more gently.
    """
    topics = topics.without_table(EXEMPLARS)
    if not len(moved):
        return topics
    assigner, model = topics.assigner, topics.model
    features = moved.features(model)
    shares = assigner.cluster_shares(features, moved.words)
    is_in_chosen_topic = assigner.position_of_cluster == assigner.moved_to(moved.stored_texts)[:, None]
    clusters = np.where(is_in_chosen_topic, shares, -1).argmax(axis=1)
    tables = []
    is_exemplar = np.ones(len(moved), bool)
    if model.codes:
        # The codes' odds do not decide a text that an added cluster holds.
        is_of_codes = np.isin(clusters, model.codes) | (clusters == model.uncoded)
        is_of_codes &= shares.argmax(axis=1) < model.n_topics_
        tables += _code_corrections(assigner, moved.take(np.flatnonzero(is_of_codes)), parts)
        # An exemplar is a whole text, and one with several codes does not say which of its words were mistaken.
        is_exemplar = np.count_nonzero(model.code_log_odds(features) > 0, axis=1) <= 1
    if len(rows := np.flatnonzero(is_exemplar)):
        n_groups = max(len(assigner.live), len(others) // _CLAUSES_LIKE_A_MOVE if model.codes else 0)
        sample = others.features(model).vectors
        exemplars = fit_exemplars(features.vectors[rows], shares[rows], clusters[rows], sample, n_groups)
        tables.append(exemplar_table(moved.take(rows), exemplars))
    if not tables:
        return topics
    table = pa.concat_tables(tables, promote_options="default")
    return topics.with_table(EXEMPLARS, table.drop_columns("key").to_pydict(), lambda: table)


def _code_corrections(assigner: Assigner, moved: Passages, parts: Passages) -> list[pa.Table]:
    """Return the table of what the moves of these texts say of their parts' codes, if they say anything."""
    if not (len(moved) and len(parts)):
        return []
    model = assigner.model
    features = parts.features(model)
    log_odds = model.code_log_odds(features)
    topic_of_code = assigner.position_of_cluster[model.codes]
    chosen = assigner.moved_to(moved.stored_texts)
    mentioned = assigner.mentioned(moved.stored_texts)
    parts_by_id = defaultdict(list)
    for position, document_id in enumerate(parts.ids):
        parts_by_id[document_id].append(position)
    found = []
    for row, (start, end) in enumerate(moved.spans):
        own = [at for at in parts_by_id[moved.ids[row]] if parts.spans[at][0] < end and start < parts.spans[at][1]]
        if own:
            errors_of = errors_of_mention if row in mentioned else errors_of_move
            said = errors_of(log_odds[own], np.isin(topic_of_code, mentioned.get(row, chosen[row])))
            found += [(row, own[part], code, error) for part, code, error in said]
    if not found:
        return []
    rows, positions, codes, errors = map(np.array, zip(*found, strict=True))
    return [code_correction_table(moved.take(rows), CodeCorrections(features.vectors[positions], codes, errors))]


def _add_parts(topics: TopicSet, parts: Sequence[AddedTopic], members: Passages) -> TopicSet:
    """Add the parts of a split as the last clusters, and hand them their reference texts among its `members`."""
    first_part = topics.assigner.n_clusters
    topics = _with_classifiers(topics, [*topics.added, *parts])
    clusters = topics.assigner.cluster_shares(members.features(topics.model), members.words).argmax(axis=1)
    pairs = zip(members.texts, clusters.tolist(), strict=True)
    part_of_key = {text_key(text): cluster for text, cluster in pairs if cluster >= first_part}
    for kind in (FITTED_TEXTS, ADDED_TEXTS):
        if kind in topics.tables:
            topics = _with_reference_clusters(topics, kind, part_of_key)
    return topics


def _with_reference_clusters(topics: TopicSet, kind: str, cluster_of_key: dict[bytes, int]) -> TopicSet:
    table = topics.folder.read_table(topics.tables[kind])
    rows = zip(table["key"].to_pylist(), table["slot"].to_pylist(), strict=True)
    clusters = [cluster_of_key.get(key, cluster) for key, cluster in rows]
    changed = table.set_column(table.column_names.index("slot"), "slot", pa.array(clusters, pa.int32()))
    return topics.with_table(kind, [topics.tables[kind], clusters], lambda: changed)


def _with_classifiers(topics: TopicSet, added: list[AddedTopic]) -> TopicSet:
    """Store the classifiers under a hash of all that they are."""
    table = topic_tables.added_topic_table(added)
    return topics.with_table(ADDED_TOPICS, table.to_pylist(), lambda: table)


def _with_added_clusters(
    topics: TopicSet, added: list[AddedTopic], members: Passages, clusters: np.ndarray
) -> TopicSet:
    """Store the classifiers, and add the new clusters' texts to those that later texts are compared with."""
    folder = topics.folder
    texts = topic_tables.text_table(members, clusters)
    if ADDED_TEXTS in topics.tables:
        texts = pa.concat_tables([folder.read_table(topics.tables[ADDED_TEXTS]), texts])
    words = topic_tables.word_table(members, folder.read_table(topics.tables[WORD_FREQUENCIES]))

    classifier_hashes = [text_key(classifier.weights.tobytes().hex()).hex() for classifier in added]
    inputs = [topics.model_name, classifier_hashes, members.ids]
    topics = topics.with_table(ADDED_TEXTS, inputs, lambda: texts)
    topics = topics.with_table(WORD_FREQUENCIES, inputs, lambda: words)
    return _with_classifiers(topics, added)
