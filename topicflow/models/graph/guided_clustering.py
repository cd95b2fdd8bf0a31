"""Clustering around guides: they take their texts, and the rest are clustered as a corpus by themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topicflow.models.common.classifier import refine_labels
from topicflow.models.common.features import Features
from topicflow.models.common.guides import Embed
from topicflow.models.common.topic_count import estimate_topic_count
from topicflow.models.graph.clustering import Clustering, ClusteringOptions, cluster
from topicflow.models.graph.guide_matching import extend_to_clusters, match_guides
from topicflow.notices import notify

# With fewer unguided texts than this for each further topic, the guides are taken to cover the corpus.
_MIN_TEXTS_PER_TOPIC = 2
# Each further topic then starts from this many of the texts that are least similar to any guide.
_RELEASED_TEXTS_PER_TOPIC = 5


def cluster_around_guides(
    features: Features,
    guides: Features,
    options: ClusteringOptions,
    *,
    n_topics: int | None,
    guide_names: Sequence[str],
    terms: Sequence[str],
    embed: Embed,
) -> Clustering:
    """Cluster texts so that the first labels are the guides'. With `n_topics` None, the count is estimated."""
    n_guides = len(guides)
    matched = match_guides(features, guides, terms, embed, options.seed, take_all=n_topics == n_guides)
    # Somewhat finer than the topics, so that a guide to one half of a topic does not take the other half.
    finer_count = estimate_topic_count(features, options.seed) * 3 // 2
    unguided = cluster(features, finer_count, options)
    labels = extend_to_clusters(matched, unguided.labels)

    n_further = 0 if n_topics is None else n_topics - n_guides
    if np.count_nonzero(labels < 0) < _MIN_TEXTS_PER_TOPIC * n_further:
        similarity_to_guides = (features.vectors @ guides.vectors.T).max(axis=1)
        least_similar = np.argsort(similarity_to_guides)[: _RELEASED_TEXTS_PER_TOPIC * n_further]
        labels[least_similar] = -1
    rest = np.flatnonzero(labels < 0)
    labels[rest] = n_guides
    if len(rest) > 1:
        rest_features = features.take(rest)
        count = n_further or estimate_topic_count(rest_features, options.seed)
        labels[rest] += cluster(rest_features, count, options).labels

    # Refining needs labels without gaps, and a guide with no texts leaves one.
    used_labels, gapless = np.unique(labels, return_inverse=True)
    for guide in np.setdiff1d(np.arange(n_guides), used_labels):
        notify(
            f"No text matches the guided topic {guide_names[guide]!r}; it is kept, empty. "
            "If some should, give it a description, seed words or examples."
        )
    vectors = features.joined(unguided.wording_rank, unguided.wording_weight)
    refined = refine_labels(vectors, features.counts, unguided.graph, gapless)
    return replace(unguided, labels=used_labels[refined])
