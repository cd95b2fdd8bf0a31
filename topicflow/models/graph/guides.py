"""Clustering around guides: they take their texts, and the rest are clustered as a corpus by themselves.

Finding the texts that belong to each guide.

One text is weak evidence, so the corpus is cut into small clusters, and each goes to a guide whole or not at all.
A *match* is a cluster's similarity to a guide, scaled so that 1 is a typical cluster's similarity to its keywords.
"""

# JOINED

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topicflow.models.clustering.partition import exact_partition, principal
from topicflow.models.common.classifier import refine_labels
from topicflow.models.common.features import Features
from topicflow.models.common.guides import Embed
from topicflow.models.common.topic_count import estimate_topic_count
from topicflow.models.graph.clustering import Clustering, ClusteringOptions, cluster_texts
from topicflow.support.arrays import centroids, largest, membership
from topicflow.support.notices import notify
from topicflow.text.vocabulary import distinctiveness

# With fewer unguided texts than this for each further topic, the guides are taken to cover the corpus.
_MIN_TEXTS_PER_TOPIC = 2

# Each further topic then starts from this many of the texts that are least similar to any guide.
_RELEASED_TEXTS_PER_TOPIC = 5

# Enough texts for a steady centroid, and few enough to be about one thing.
_TEXTS_PER_CLUSTER = 25

# Even a small corpus is cut this finely, so that a guide can take a part of it.
_MIN_CLUSTERS = 8

# This bounds the cost of clustering, and of embedding the clusters' keywords.
_MAX_CLUSTERS = 300

# The small clusters are found on this many principal axes, for speed.
_CLUSTERING_RANK = 60

# The keywords that stand for a cluster: about as many as a guide has.
_KEYWORDS = 5

# Similarities are measured from this quantile, since some encoders put them all above 0.7.
_BASELINE_QUANTILE = 0.1

# One match this strong shows that the guide's topic is in the corpus.
_STRONG_MATCH = 0.75

# A match this strong shows it only with further evidence, of either kind below.
_WEAK_MATCH = 0.5

# The guide's words occur in this much larger a share of the cluster's texts than of the median cluster's.
_MIN_WORD_EXCESS = 0.15

# Or the guide is this similar to the cluster, as a share of what its top keyword reaches. A bare name cannot match
# as well as five keywords do, but it can match nearly as well as the best one.
_TOP_KEYWORD_SHARE = 0.75

# The best match of a broad guide, such as "sport", and of a narrow one.
_BROAD_AND_NARROW_MATCH = (0.7, 1.1)

# The share of its best match that each asks of other clusters: a broad guide takes many, a narrow one only the closest.
_BROAD_AND_NARROW_CUTOFF = (0.5, 0.8)

# A guide that has this share of one of the corpus's unguided clusters is taken to mean all of it.
_TAKEOVER_SHARE = 0.3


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
    unguided = cluster_texts(features, finer_count, options)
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
        labels[rest] += cluster_texts(rest_features, count, options).labels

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


def match_guides(
    features: Features, guides: Features, terms: Sequence[str], embed: Embed, seed: int, *, take_all: bool
) -> np.ndarray:
    """Return each text's guide, or -1 for none. With `take_all`, every text gets the guide that matches best."""
    assert features.embeddings is not None and guides.embeddings is not None
    fewest_clusters = min(len(features), _MIN_CLUSTERS)
    n_clusters = int(np.clip(len(features) // _TEXTS_PER_CLUSTER, fewest_clusters, _MAX_CLUSTERS))
    clusters = exact_partition(principal(features.vectors, _CLUSTERING_RANK), n_clusters, seed)
    centres = centroids(features.embeddings, clusters, n_clusters)

    keywords = []
    for term_weights in distinctiveness(features.counts, clusters, n_clusters):
        keywords.append([terms[term] for term in largest(term_weights, _KEYWORDS)])
    to_guides = _similarity_above_baseline(centres, guides.embeddings)
    to_keywords = np.diag(_similarity_above_baseline(centres, embed([", ".join(words) for words in keywords])))
    to_top_keyword = np.diag(_similarity_above_baseline(centres, embed([words[0] for words in keywords])))

    matches = to_guides / max(float(np.median(to_keywords)), 1e-6)
    if take_all:
        return matches.argmax(axis=1)[clusters]

    top_keyword_level = np.maximum(to_top_keyword, np.median(to_top_keyword))
    rivals_top_keyword = to_guides >= _TOP_KEYWORD_SHARE * top_keyword_level[:, None]
    uses_guide_words = _word_excess(features, guides, clusters, n_clusters) >= _MIN_WORD_EXCESS
    return _guide_of_each_cluster(matches, uses_guide_words | rivals_top_keyword)[clusters]


def extend_to_clusters(guide_labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Give a cluster's unguided texts (label -1) to a guide that already has much of it. Shapes are (texts,)."""
    labels = guide_labels.copy()
    is_unguided = guide_labels < 0
    for cluster in np.unique(clusters):
        members = clusters == cluster
        texts_per_guide = np.bincount(guide_labels[members & ~is_unguided], minlength=1)
        if texts_per_guide.max() >= _TAKEOVER_SHARE * members.sum():
            labels[members & is_unguided] = texts_per_guide.argmax()
    return labels


def _similarity_above_baseline(centres: np.ndarray, phrases: np.ndarray) -> np.ndarray:
    """Return cosines of shape (clusters, phrases), less each phrase's cosine to a cluster unrelated to it."""
    similarity = centres @ phrases.T
    return similarity - np.quantile(similarity, _BASELINE_QUANTILE, axis=0)


def _word_excess(features: Features, guides: Features, clusters: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the share of each cluster's texts that use a word of each guide, less the median cluster's share."""
    uses_a_word = (features.counts @ guides.counts.T > 0).astype(np.float32)
    texts_with_word = (membership(clusters, n_clusters) @ uses_a_word).toarray()
    shares = texts_with_word / np.bincount(clusters)[:, None]
    return shares - np.median(shares, axis=0)


def _guide_of_each_cluster(matches: np.ndarray, has_further_evidence: np.ndarray) -> np.ndarray:
    """Choose each cluster's guide, or -1, from two arrays of shape (clusters, guides)."""
    best_match = matches.max(axis=0)
    has_supported_weak_match = ((matches >= _WEAK_MATCH) & has_further_evidence).any(axis=0)
    is_in_corpus = (best_match >= _STRONG_MATCH) | has_supported_weak_match
    cutoff = best_match * np.interp(best_match, _BROAD_AND_NARROW_MATCH, _BROAD_AND_NARROW_CUTOFF)
    eligible = is_in_corpus & (matches >= cutoff)
    best_eligible = np.where(eligible, matches, -np.inf).argmax(axis=1)
    return np.where(eligible.any(axis=1), best_eligible, -1)
