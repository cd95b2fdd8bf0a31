"""`Assigner`: the topic of each passage. Every text's topic comes from here, in `run`, `refresh` and `assign` alike.

A *cluster* is one of the fitted model's own topics, or one that was added after the fit. A *topic* has a permanent id
and stands for one cluster, or for several once the user has merged them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from topicflow.models.common.confidence import has_clear_lead, is_confident, likeness
from topicflow.models.common.features import Features, NoveltyTest
from topicflow.models.common.fitted import FittedModel, Words
from topicflow.models.tracking.added_topics import AddedTopic, extended_hierarchy, with_added_topics
from topicflow.models.tracking.code_corrections import CodeCorrections
from topicflow.models.tracking.exemplars import Exemplars, move_key
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.topic_tables import Move
from topicflow.store.manifest import Topic

# Added to every share, so that a passage whose only cluster was retired still has a second choice.
_SMALLEST_SHARE = 1e-300


@dataclass(frozen=True)
class Assignments:
    """The topics of some passages. Topics are given by their position in the list of live topics.

    Attributes:
        clusters: Each passage's cluster before any edit, which may be a retired topic's. Of shape (passages,).
        topics: Each passage's topic. Of shape (passages,).
        subtopics: Each passage's subtopic. Of shape (passages,).
        shares: Of shape (passages, live topics), with rows that sum to 1.
        confident: Whether the passage is like its topic's own, and no toss-up between topics. Of shape (passages,).
        familiar: Whether the passage is like those that the topics were formed from. Of shape (passages,).
    """

    clusters: np.ndarray
    topics: np.ndarray
    subtopics: np.ndarray
    shares: np.ndarray
    confident: np.ndarray
    familiar: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """The share of each passage's own topic."""
        return self.shares[np.arange(len(self.topics)), self.topics]


class Assigner:
    """A fitted model, the topics added since, the user's corrections, and the map from clusters to live topics.

    Attributes:
        live: The live topics, in the order of their ids.
        ids: Their ids.
        themes: Their themes.
        position_of_cluster: Each cluster's position in `live`, or -1 if its topic was retired.
    """

    def __init__(
        self,
        model: FittedModel,
        added: Sequence[AddedTopic],
        topics: Sequence[Topic],
        moves: Sequence[Move] = (),
        exemplars: Exemplars | None = None,
        code_corrections: CodeCorrections | None = None,
    ) -> None:
        self.model = model
        self.added = list(added)
        self.n_clusters = model.n_topics_ + len(added)
        self.hierarchy = extended_hierarchy(model.hierarchy_, added)
        self.live = [topic for topic in topics if topic.is_live]
        self.ids = np.array([topic.id for topic in self.live])
        self.themes = self.hierarchy.themes[[topic.clusters[0] for topic in self.live]]
        self.position_of_cluster = np.full(self.n_clusters, -1)
        for position, topic in enumerate(self.live):
            self.position_of_cluster[topic.clusters] = position
        self._born_beside_codes = [
            cluster
            for topic in self.live
            for cluster in topic.clusters[:1]
            if model.codes and cluster >= model.n_topics_ and not (topic.corrected or topic.guide)
            if not self.added[cluster - model.n_topics_].wordings
        ]
        self._exemplars = exemplars
        self._code_corrections = code_corrections
        position_of_id = {topic.id: position for position, topic in enumerate(self.live)}
        self._moved: dict[bytes, int] = {}
        self._mentioned: dict[bytes, list[int]] = {}
        for move in sorted(moves, key=lambda move: move.is_further):
            if (position := position_of_id.get(move.topic, -1)) < 0:
                continue
            self._moved.setdefault(move.key, position)
            if move.kind == "mention" and position not in self._mentioned.setdefault(move.key, []):
                self._mentioned[move.key].append(position)

    def assign_passages(
        self, passages: Passages, features: Features, model_shares: np.ndarray | None = None
    ) -> Assignments:
        """Give each passage its topic, which for a moved text is the one that the user chose."""
        assignments = self.assign(features, passages.words, model_shares)
        chosen = self.moved_to(passages.stored_texts)
        is_moved = chosen >= 0
        if not is_moved.any():
            return assignments
        topics = np.where(is_moved, chosen, assignments.topics)
        nearest_subtopics = self.subtopics_in(topics, features)
        return replace(
            assignments,
            topics=topics,
            subtopics=np.where(topics != assignments.topics, nearest_subtopics, assignments.subtopics),
            shares=np.where(is_moved[:, None], topics[:, None] == np.arange(len(self.live)), assignments.shares),
            confident=assignments.confident | is_moved,
            familiar=assignments.familiar | is_moved,
        )

    def moved_to(self, texts: Sequence[str]) -> np.ndarray:
        """Return the position in `live` of the topic that the user has moved each text to, or -1."""
        if not self._moved:
            return np.full(len(texts), -1)
        return np.array([self._moved.get(move_key(text), -1) for text in texts])

    @property
    def has_moved_mentions(self) -> bool:
        """Whether the user has corrected any mention."""
        return bool(self._mentioned)

    def mentioned(self, clauses: Sequence[str]) -> dict[int, list[int]]:
        """Return the topics of each clause whose mentions the user has corrected, main one first, by its position."""
        keys = map(move_key, clauses if self._mentioned else ())
        return {position: self._mentioned[key] for position, key in enumerate(keys) if key in self._mentioned}

    def subtopics_in(self, topics: np.ndarray, features: Features) -> np.ndarray:
        """Return each passage's nearest subtopic of a given topic."""
        is_in_topic = self.position_of_cluster[self.hierarchy.parents] == topics[:, None]
        return np.where(is_in_topic, features.vectors @ self.hierarchy.subtopic_vectors.T, -np.inf).argmax(axis=1)

    def code_log_odds(self, features: Features) -> np.ndarray:
        """Return the log odds that each passage has each of a codebook's codes, with what moves have taught."""
        log_odds = self.model.code_log_odds(features)
        if self._code_corrections:
            return log_odds + self._code_corrections.shifts(features.vectors, log_odds.shape[1])
        return log_odds

    def cluster_shares(self, features: Features, words: Words, model_shares: np.ndarray | None = None) -> np.ndarray:
        """Return each passage's share of each cluster.

        Corrections apply in the order they were made: earlier added clusters, the exemplars, and later added clusters.
        """
        if model_shares is None:
            model_shares = self.model.shares(features)
        if self._code_corrections:
            codes = self.model.codes
            model_shares = model_shares.astype(np.float64)
            model_shares[:, codes] *= np.exp(self._code_corrections.shifts(features.vectors, len(codes)))
            model_shares /= model_shares.sum(axis=1, keepdims=True)
        n_earlier = self._exemplars.n_clusters - self.model.n_topics_ if self._exemplars else len(self.added)
        shares = with_added_topics(model_shares.astype(np.float64), self.added[:n_earlier], features, words)
        shares = self._with_codes_kept(shares, model_shares)
        if self._exemplars:
            shares = self._exemplars.applied_to(shares, features.vectors)
        n_clusters = shares.shape[1]
        shares = with_added_topics(shares, self.added[n_earlier:], features, words)
        return self._with_codes_kept(shares, model_shares, n_clusters)

    def _with_codes_kept(self, shares: np.ndarray, model_shares: np.ndarray, first_cluster: int = 0) -> np.ndarray:
        """Take from the clusters that were born beside a codebook their shares of the passages that have a code."""
        born = [cluster for cluster in self._born_beside_codes if first_cluster <= cluster < shares.shape[1]]
        if not born:
            return shares
        kept = shares + _SMALLEST_SHARE
        coded = np.flatnonzero(np.isin(model_shares.argmax(axis=1), self.model.codes))
        kept[coded[:, None], born] = 0
        return kept / kept.sum(axis=1, keepdims=True)

    def assign(self, features: Features, words: Words, model_shares: np.ndarray | None = None) -> Assignments:
        """Give each passage its topic, moves aside. `model_shares` saves asking the model, if the caller has."""
        cluster_shares = self.cluster_shares(features, words, model_shares)
        first_choices = cluster_shares.argmax(axis=1)

        # The winner is chosen before merged clusters are added up, so that a merge moves no other topic's texts.
        live_shares = np.where(self.position_of_cluster >= 0, cluster_shares + _SMALLEST_SHARE, 0)
        live_choices = live_shares.argmax(axis=1)
        topics = self.position_of_cluster[live_choices]
        cluster_is_in_topic = self.position_of_cluster[:, None] == np.arange(len(self.live))
        shares = live_shares @ cluster_is_in_topic
        shares /= shares.sum(axis=1, keepdims=True)

        # A retired topic's texts go to their second choice, which is never a confident one.
        is_first_choice = first_choices == live_choices
        familiar = self._are_familiar(features, first_choices)
        # Leads between the parts of a split are on no calibrated scale, so they need only be clear.
        unrelated_shares = np.where(self._siblings()[topics], 0, shares)
        confident = is_confident(self.likeness(features, words, topics), unrelated_shares, topics)
        confident &= has_clear_lead(shares, topics) & familiar & is_first_choice
        return Assignments(
            clusters=first_choices,
            topics=topics,
            subtopics=self.hierarchy.subtopics(features.vectors, live_choices),
            shares=shares,
            confident=confident,
            familiar=familiar,
        )

    def likeness(self, features: Features, words: Words, topics: np.ndarray) -> np.ndarray:
        """Return each passage's likeness to its topic, which is that to the nearest centroid of any of its clusters."""
        model = self.model
        test = model.familiarity_
        similarities = model.known_shares(features, words)[:, None] * test.similarities(features)
        by_cluster = np.full((len(features), self.n_clusters), -np.inf)
        # A centroid of zero is that of a topic with no texts.
        for subtopic in np.flatnonzero(test.centres.any(axis=1)):
            cluster = model.hierarchy_.parents[subtopic]
            to_subtopic = likeness(similarities[:, subtopic], test.floor, model.spread_)
            by_cluster[:, cluster] = np.maximum(by_cluster[:, cluster], to_subtopic)

        for cluster, added in enumerate(self.added, model.n_topics_):
            if added.parents:
                by_cluster[:, cluster] = by_cluster[:, added.parents].max(axis=1)
            elif len(added.centre):
                # Its subject may be looser than any that was fitted, and then sets its own threshold.
                to_centre = NoveltyTest(added.centre[None], added.floor).similarities(features)[:, 0]
                by_cluster[:, cluster] = likeness(to_centre, min(added.floor, test.floor), model.spread_)
            else:
                # It has its texts by a rule, or by the user's word.
                by_cluster[:, cluster] = np.inf
        if features.supplied_topics is not None:
            by_cluster[features.supplied_topics >= 0] = np.inf
        return np.where(self.position_of_cluster == topics[:, None], by_cluster, -np.inf).max(axis=1)

    def _siblings(self) -> np.ndarray:
        """Return whether two different topics were split from one, of shape (live topics, live topics)."""
        origins = np.arange(self.n_clusters)
        for cluster, added in enumerate(self.added, self.model.n_topics_):
            if added.parents:
                origins[cluster] = origins[added.parents[0]]
        has_origin = np.zeros((len(self.live), self.n_clusters), np.float32)
        for position, topic in enumerate(self.live):
            has_origin[position, origins[topic.clusters]] = 1
        return (has_origin @ has_origin.T > 0) & ~np.eye(len(self.live), dtype=bool)

    def _are_familiar(self, features: Features, clusters: np.ndarray) -> np.ndarray:
        """Return whether each passage is like the texts of the fit, or like those of the added topic that took it."""
        familiar = self.model.familiarity_.is_familiar(features)
        for cluster, added in enumerate(self.added, self.model.n_topics_):
            familiar |= (clusters == cluster) & added.is_familiar(features)
        return familiar
