"""The default model: consensus k-means on a neighbour graph of meaning and wording, and a classifier of its clusters.

Guides are an open codebook: each first takes the texts that a `Coder` gives it, and the rest are clustered.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from topicflow.models.base import Count
from topicflow.models.clustering.neighbours import cut_share, graph_of, neighbours_for, smoothed
from topicflow.models.clustering.outlying import separate_outlying
from topicflow.models.clustering.partition import exact_partition, map_on_cores, principal_components
from topicflow.models.common.classifier import fit_classifier, refine_labels
from topicflow.models.common.coder import fit_coder
from topicflow.models.common.features import Features, lsa_rank_for
from topicflow.models.common.fitted import FittedGraph
from topicflow.models.common.guides import GuidedModel
from topicflow.models.common.topic_count import (
    LevelName,
    choose_topic_count,
    cluster_stability,
    clustering_vectors,
    estimate_topic_count,
    resample,
    search_neighbours,
)
from topicflow.support.arrays import membership, unit_rows
from topicflow.support.notices import notify
from topicflow.text.vocabulary import distinctiveness

# Clustering.

# The weights of wording that are tried beside meaning, whose weight is 1. The first is meaning alone.
# Weights between these did no better, and a higher one lets a single shared word make a cluster.
_WORDING_WEIGHTS = (0.0, 0.45)
# Rounds of averaging with neighbours. A few draw each cluster together; many would merge the clusters.
_SMOOTHING_STEPS = 5
# Vectors are smoothed on at least this many principal axes. Dropping the rest saves time and some noise.
_MIN_SMOOTHING_RANK = 60
# The k-means runs that vote on the clusters, which leaves less to the seed.
_CONSENSUS_RUNS = 5
# The neighbours of this many texts fit in the processor's cache.
_BLOCK_ROWS = 16

# Guides.

# With fewer unguided texts than this for each further topic, the guides are taken to cover the corpus.
_MIN_TEXTS_PER_TOPIC = 2
# Each further topic then starts from this many of the texts that are least similar to any guide.
_RELEASED_TEXTS_PER_TOPIC = 5
# A guide that has this share of one of the corpus's unguided clusters is taken to mean all of it.
_TAKEOVER_SHARE = 0.3


@dataclass(frozen=True)
class ClusteringOptions:
    """The settings of `cluster_texts`. With `wording_weight` None, the weight is chosen from the texts."""

    n_neighbors: int
    wording_weight: float | None
    seed: int


@dataclass(frozen=True)
class Clustering:
    """Each text's cluster, the texts' neighbour graph, and the arguments of `Features.blend` that suit them."""

    labels: np.ndarray
    graph: sparse.csr_matrix
    wording_rank: int
    wording_weight: float


class _Learned:
    """The attributes that `fit` learns, declared apart so that none becomes a constructor argument."""

    stability_: list[dict]
    topic_stability_: np.ndarray


@dataclass(kw_only=True, eq=False, repr=False)
class GraphModel(_Learned, FittedGraph, GuidedModel):
    """A topic model that clusters texts on their neighbour graph, and trains a classifier to assign any text.

    1. A text's vector joins its meaning (the centred embedding) and its wording (LSA). `wording_weight` is the weight
       of the second, where the first has 1. With "auto" it is whichever leaves fewer neighbours in different clusters.
    2. Each vector is averaged with those of its `n_neighbors` nearest.
    3. Several k-means runs vote on the clusters. k-means favours even sizes, so a small group that is far from the
       rest of its cluster then gets a topic of its own. With a given count, the two nearest merge to make room.
    4. A linear classifier learns the clusters. It alone assigns texts, old or new.

    `stability_` has a row for each number of topics that was tried, and `topic_stability_` says how well each topic
    comes back in random subsets of the texts. Either is empty where it was not measured.
    """

    has_own_keywords = False
    search_space: ClassVar = {"n_neighbors": [5, 10, 20, 40], "wording_weight": ["auto", 0.0, 0.3, 0.6, 1.0]}

    n_neighbors: Count = 10
    wording_weight: Annotated[float, Field(ge=0, le=5)] | Literal["auto"] = "auto"

    def _fit(self, features: Features) -> np.ndarray:
        self.stability_ = []
        self.topic_stability_ = np.zeros(0)
        no_texts = features.take(np.arange(0))
        guides = self._guide_features(self._parsed_guides()) if self.guides else no_texts
        clustering = self._cluster(features)
        self.wording_rank_ = clustering.wording_rank
        self.wording_weight_ = clustering.wording_weight

        # Each guide also counts as a text of its topic, so one that matches nothing yet can still receive texts.
        vectors = np.vstack([self._vectors(features), self._vectors(guides)])
        counts = sparse.vstack([features.counts, guides.counts], "csr")
        labels = np.concatenate([clustering.labels, np.arange(len(guides))])
        classifier = fit_classifier(vectors, counts, labels)
        self.classifier_ = classifier.calibrated(vectors[: len(features)], features.counts, clustering.graph)
        return distinctiveness(counts, labels, labels.max() + 1)

    def _cluster(self, features: Features) -> Clustering:
        """Cluster the texts, around the guides if there are any."""
        wording_weight = None if self.wording_weight == "auto" else self.wording_weight
        options = ClusteringOptions(self.n_neighbors, wording_weight, self.random_state)
        if not self.guides:
            return self._cluster_with_stability(features, options)
        coder = fit_coder(self._parsed_guides(), features, self.vocabulary_.labels, self._embed_phrases)
        return _cluster_around_guides(features, coder.log_odds(features), options, self.n_topics, self.supplied_names)

    def _cluster_with_stability(self, features: Features, options: ClusteringOptions) -> Clustering:
        """Cluster the texts, and record how stable each cluster is, and each count if one has to be chosen."""
        neighbours = search_neighbours(features, self.n_neighbors).astype(np.int64)
        if isinstance(self.n_topics, str):
            choice, resamples = choose_topic_count(features, neighbours, options.seed)
            self.stability_ = choice.rows(self.n_topics)
            count = choice.counts[self.n_topics]
        else:
            count = int(self.n_topics)
            resamples = resample(clustering_vectors(features), neighbours, count, options.seed, few=True)

        clustering = cluster_texts(features, count, options, neighbours)
        assert features.embeddings is not None
        keep_count = not isinstance(self.n_topics, str)
        labels = separate_outlying(features.embeddings, clustering.labels, keep_count=keep_count)
        partitions = [each.partition(count) for each in resamples]
        self.topic_stability_ = cluster_stability(labels, labels.max() + 1, partitions)
        return replace(clustering, labels=labels)


# Clustering.


def cluster_texts(
    features: Features, count: int, options: ClusteringOptions, neighbours: np.ndarray | None = None
) -> Clustering:
    """Divide texts into exactly `count` clusters. `neighbours` may be ready from `search_neighbours`."""
    if neighbours is None:
        neighbours = search_neighbours(features, options.n_neighbors)
    weights = _WORDING_WEIGHTS if options.wording_weight is None else [options.wording_weight]
    blends = _blends(features, neighbours, weights, count, options.n_neighbors)
    blend = _cleanest_blend(blends, count, options.seed)

    rank = lsa_rank_for(count)
    labels = _consensus_kmeans(blend.vectors, count, options.seed)
    labels = refine_labels(features.blend(rank, blend.weight), features.counts, blend.graph, labels)
    return Clustering(labels, blend.graph, rank, blend.weight)


@dataclass(frozen=True)
class _Blend:
    """One blend of meaning and wording: its neighbour graph, and its vectors smoothed along that graph."""

    weight: float
    graph: sparse.csr_matrix
    vectors: np.ndarray


def _blends(
    features: Features, neighbours: np.ndarray, weights: Sequence[float], count: int, n_links: int
) -> list[_Blend]:
    """Make a blend for each weight. Its graph links each text to those of its `neighbours` that are nearest in it."""
    rank = lsa_rank_for(count)
    in_wording = _similarities(unit_rows(features.wording[:, :rank]), neighbours)
    in_meaning = in_wording if features.meaning is None else _similarities(features.meaning, neighbours)
    n_links = neighbours_for(len(features), n_links)
    blends = []
    for weight in weights:
        nearest_first = np.argsort(-(in_meaning + weight**2 * in_wording), axis=1, kind="stable")
        graph = graph_of(np.take_along_axis(neighbours, nearest_first[:, :n_links], axis=1))
        vectors = principal_components(features.blend(rank, weight), max(2 * count, _MIN_SMOOTHING_RANK))
        blends.append(
            _Blend(weight, graph, principal_components(smoothed(vectors, graph, _SMOOTHING_STEPS), 2 * count))
        )
    return blends


def _similarities(vectors: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return the cosine of each unit vector with each of its neighbours, in the shape of `neighbours`."""
    blocks = []
    for start in range(0, len(vectors), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        blocks.append(np.einsum("ij,ikj->ik", vectors[rows], vectors[neighbours[rows]]))
    return np.vstack(blocks)


def _cleanest_blend(blends: list[_Blend], count: int, seed: int) -> _Blend:
    """Return the blend whose clusters cut the fewest links, in its own graph and in that of meaning alone.

    Its own graph would always favour wording, since texts that share one word form tight clusters.
    """
    if len(blends) == 1:
        return blends[0]
    meaning_graph = blends[0].graph
    partitions = map_on_cores(lambda blend: exact_partition(blend.vectors, count, seed), blends)
    costs = []
    for blend, labels in zip(blends, partitions, strict=True):
        costs.append(cut_share(blend.graph, labels) + cut_share(meaning_graph, labels))
    return blends[int(np.argmin(costs))]


def _consensus_kmeans(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Cluster the texts by their vectors and by where several k-means runs put them."""
    runs = map_on_cores(partial(exact_partition, vectors, count), range(seed, seed + _CONSENSUS_RUNS))
    one_hot_runs = [membership(labels, count).T.toarray() for labels in runs]
    votes = principal_components(np.hstack([*one_hot_runs, vectors]), 2 * count)
    return exact_partition(votes, count, seed)


# Guides.


def _cluster_around_guides(
    features: Features,
    log_odds: np.ndarray,
    options: ClusteringOptions,
    n_topics: int | LevelName,
    guide_names: Sequence[str],
) -> Clustering:
    """Cluster texts so that the first labels are the guides'. `n_topics` is a count, or the level to estimate one at.

    The guides take their texts, by `log_odds` of shape (texts, guides), and the rest are clustered by themselves.
    """
    n_guides = len(guide_names)
    is_matched = (log_odds.max(axis=1) > 0) | (n_topics == n_guides)
    matched = np.where(is_matched, log_odds.argmax(axis=1), -1)
    # Somewhat finer than the topics, so that a guide to one half of a topic does not take the other half.
    finer_count = estimate_topic_count(features, options.seed) * 3 // 2
    unguided = cluster_texts(features, finer_count, options)
    labels = _extend_to_clusters(matched, unguided.labels)

    level, n_further = (n_topics, 0) if isinstance(n_topics, str) else ("auto", n_topics - n_guides)
    if np.count_nonzero(labels < 0) < _MIN_TEXTS_PER_TOPIC * n_further:
        least_similar = np.argsort(log_odds.max(axis=1))[: _RELEASED_TEXTS_PER_TOPIC * n_further]
        labels[least_similar] = -1
    rest = np.flatnonzero(labels < 0)
    labels[rest] = n_guides
    if len(rest) > 1:
        rest_features = features.take(rest)
        count = n_further or estimate_topic_count(rest_features, options.seed, level)
        labels[rest] += cluster_texts(rest_features, count, options).labels

    # Refining needs labels without gaps, and a guide with no texts leaves one.
    used_labels, gapless = np.unique(labels, return_inverse=True)
    for guide in np.setdiff1d(np.arange(n_guides), used_labels):
        notify(
            f"No text matches the guided topic {guide_names[guide]!r}; it is kept, empty. "
            "If some should, give it a description, seed words or examples."
        )
    vectors = features.blend(unguided.wording_rank, unguided.wording_weight)
    refined = refine_labels(vectors, features.counts, unguided.graph, gapless)
    return replace(unguided, labels=used_labels[refined])


def _extend_to_clusters(guide_labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Give a cluster's unguided texts (label -1) to a guide that already has much of it. Shapes are (texts,)."""
    labels = guide_labels.copy()
    is_unguided = guide_labels < 0
    for cluster in np.unique(clusters):
        members = clusters == cluster
        texts_per_guide = np.bincount(guide_labels[members & ~is_unguided], minlength=1)
        if texts_per_guide.max() >= _TAKEOVER_SHARE * members.sum():
            labels[members & is_unguided] = texts_per_guide.argmax()
    return labels
