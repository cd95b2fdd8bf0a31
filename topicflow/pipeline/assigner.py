"""Giving passages their topics. Every text's topic comes from here, in `run`, `refresh` and `assign` alike.

A *cluster* is one of the fitted model's own topics, or one that was added after the fit. A *topic* has a permanent id
and stands for one cluster, or for several once the user has merged them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features
from topicflow.store.manifest import Topic
from topicflow.tracking.added_topics import AddedTopic, Words, with_added_topics

# A passage's topic is a clear choice when its share is this many times the runner-up's.
_CLEAR_LEAD = 1.5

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
        clear: Whether the topic has a clear lead over the next. Of shape (passages,).
        familiar: Whether the passage is like those that the topics were formed from. Of shape (passages,).
    """

    clusters: np.ndarray
    topics: np.ndarray
    subtopics: np.ndarray
    shares: np.ndarray
    clear: np.ndarray
    familiar: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """The share of each passage's own topic."""
        return self.shares[np.arange(len(self.topics)), self.topics]


class Assigner:
    """A fitted model, the topics added since, and the map from their clusters to the live topics.

    Attributes:
        live: The live topics, in the order of their ids.
        ids: Their ids.
        themes: Their themes.
        position_of_cluster: Each cluster's position in `live`, or -1 if its topic was retired.
    """

    def __init__(self, model: TopicModel, added: Sequence[AddedTopic], topics: Sequence[Topic]) -> None:
        self.model = model
        self.added = list(added)
        self.n_clusters = model.n_topics_ + len(added)
        self.hierarchy = model.hierarchy_.with_more_topics(len(added))
        self.live = [topic for topic in topics if topic.is_live]
        self.ids = np.array([topic.id for topic in self.live])
        self.themes = self.hierarchy.themes[[topic.clusters[0] for topic in self.live]]
        self.position_of_cluster = np.full(self.n_clusters, -1)
        for position, topic in enumerate(self.live):
            self.position_of_cluster[topic.clusters] = position

    def assign(self, features: Features, words: Words, model_shares: np.ndarray | None = None) -> Assignments:
        """Give each passage its topic. `model_shares` saves asking the model, where the caller already has."""
        if model_shares is None:
            model_shares = self.model.shares(features)
        cluster_shares = with_added_topics(model_shares.astype(np.float64), self.added, features, words)
        first_choices = cluster_shares.argmax(axis=1)

        # The winner is chosen before merged clusters are added up, so that a merge moves no other topic's texts.
        live_shares = np.where(self.position_of_cluster >= 0, cluster_shares + _SMALLEST_SHARE, 0)
        live_choices = live_shares.argmax(axis=1)
        topics = self.position_of_cluster[live_choices]
        cluster_is_in_topic = self.position_of_cluster[:, None] == np.arange(len(self.live))
        shares = live_shares @ cluster_is_in_topic
        shares /= shares.sum(axis=1, keepdims=True)

        # A retired topic's texts go to their second choice, which is never a clear one.
        is_first_choice = first_choices == live_choices
        return Assignments(
            clusters=first_choices,
            topics=topics,
            subtopics=self.hierarchy.subtopics(features.vectors, live_choices),
            shares=shares,
            clear=_has_clear_lead(shares, topics) & is_first_choice,
            familiar=self._are_familiar(features, first_choices),
        )

    def _are_familiar(self, features: Features, clusters: np.ndarray) -> np.ndarray:
        """Return whether each passage is like the texts of the fit, or like those of the added topic that took it."""
        familiar = self.model.familiarity_.knows(features)
        for cluster, added in enumerate(self.added, self.model.n_topics_):
            familiar |= (clusters == cluster) & added.knows(features)
        return familiar


def _has_clear_lead(shares: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Return whether each passage's topic has a much larger share than any other."""
    is_chosen = topics[:, None] == np.arange(shares.shape[1])
    chosen_shares = shares[is_chosen]
    runner_up_shares = np.where(is_chosen, 0, shares).max(axis=1)
    return chosen_shares >= _CLEAR_LEAD * runner_up_shares
