"""Each live topic as a distribution over the terms, which `terms`, FREX and exclusivity rest on."""

from dataclasses import dataclass

import numpy as np

from topicflow.pipeline.sampling import Sample
from topicflow.pipeline.topic_set import TopicSet
from topicflow.support.arrays import membership


@dataclass(frozen=True)
class TermWeights:
    """The terms that some text has.

    Attributes:
        columns: Their columns in the vocabulary.
        weights: Of shape (live topics, those terms). A row sums to 1, or is all zeros if its topic has no terms.
        counts: How often each topic's texts have each, of the same shape.
        is_fitted: Whether the model has weights for each topic.
    """

    columns: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    is_fitted: np.ndarray


def sample_counts(topics: TopicSet, sample: Sample) -> np.ndarray:
    """Count each term in each live topic's texts of a sample."""
    by_topic = membership(sample.assignments.topics, len(topics.assigner.live))
    return (by_topic @ sample.features.counts).toarray().astype(float)


def weigh_terms(topics: TopicSet, counts: np.ndarray) -> TermWeights:
    """Weigh terms as the model does if it has a distribution over them, and otherwise by their counts in the texts.

    `counts` is (live topics, terms).
    """
    # The vocabulary outlives the documents that were pruned or erased, whose words must not be shown.
    columns = np.flatnonzero(counts.any(axis=0))
    fitted = _fitted_weights(topics, counts.shape[1])[:, columns]
    counts = counts[:, columns]
    weights = np.where(counts.any(axis=1, keepdims=True), counts, fitted)
    is_fitted = fitted.sum(axis=1) > 0
    if topics.model.has_term_distributions:
        weights[is_fitted] = fitted[is_fitted]
    has_terms = weights.any(axis=1)
    weights[has_terms] /= weights[has_terms].sum(axis=1, keepdims=True)
    return TermWeights(columns, weights, counts, is_fitted)


def fitted_clusters(topics: TopicSet) -> set[int]:
    """Return the model's clusters that have not been split since, whose weights therefore still hold."""
    split_clusters = {parent for added in topics.added for parent in added.parents}
    return set(range(topics.model.n_topics_)) - split_clusters


def _fitted_weights(topics: TopicSet, n_terms: int) -> np.ndarray:
    """Return the model's positive weights by live topic. A topic with a cluster that it has none for gets zeros."""
    live = [topic for topic in topics.topics if topic.is_live]
    clusters = fitted_clusters(topics)
    weights = np.zeros((len(live), n_terms))
    for position, topic in enumerate(live):
        if clusters.issuperset(topic.clusters):
            components = np.maximum(topics.model.components_[topic.clusters], 0)
            weights[position, : components.shape[1]] = components.sum(axis=0)
    return weights
