"""The `terms` table and the `term-topic` matrix: each live topic as a distribution over the vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from topicflow.arrays import membership
from topicflow.commands.export.stored import StoredFit
from topicflow.notices import notify
from topicflow.outputs.matrices import Matrix
from topicflow.outputs.observations import shown_number
from topicflow.outputs.tables import Rows


@dataclass(frozen=True)
class _TermWeights:
    """The terms that some document has, and their weights and counts, both of shape (live topics, terms)."""

    terms: list[str]
    weights: np.ndarray
    counts: np.ndarray


def terms_table(fit: StoredFit, top: int | None) -> Rows:
    """List each topic's terms, heaviest first: all that have any weight, or the `top` ones."""
    found = _term_weights(fit)

    def rows() -> Iterator[dict]:
        for topic, weights, counts in zip(fit.live, found.weights, found.counts, strict=True):
            heaviest = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
            for column in heaviest[:top]:
                yield {
                    "topic": topic.id,
                    "name": topic.name,
                    "term": found.terms[column],
                    "weight": shown_number(weights[column]),
                    "count": int(counts[column]),
                }

    return Rows(["topic", "name", "term", "weight", "count"], rows())


def term_topic_matrix(fit: StoredFit) -> Matrix:
    """Return the weights with a row for each term, since no spreadsheet has columns enough for a vocabulary."""
    found = _term_weights(fit)
    weights = np.ascontiguousarray(found.weights.T, np.float32)
    return Matrix("term", found.terms, fit.topic_columns, weights, array_columns=fit.is_live)


def components_by_id(fit: StoredFit) -> np.ndarray:
    """Return term weights with a row for each topic id, over all of `fit.vocabulary`. An ended topic's are zeros.

    A topic has the mean of its clusters' rows in the model. One that was split or added has its terms' counts, scaled
    to the weight of a usual row.
    """
    fitted = fit.topic_set.model.components_
    fitted_clusters = _fitted_clusters(fit)
    is_fitted = [fitted_clusters.issuperset(topic.clusters) for topic in fit.live]
    counts = np.zeros((len(fit.live), 0)) if all(is_fitted) else _term_counts(fit)
    usual_weight = np.maximum(fitted, 0).sum(axis=1).mean()
    components = np.zeros((len(fit.tables.manifest.topics), len(fit.vocabulary.terms)), np.float32)
    for position, topic in enumerate(fit.live):
        if is_fitted[position]:
            components[topic.id, : fitted.shape[1]] = fitted[topic.clusters].mean(axis=0)
        else:
            components[topic.id] = usual_weight * counts[position] / max(counts[position].sum(), 1)
    return components


def _term_counts(fit: StoredFit) -> np.ndarray:
    """Count each term in each live topic's texts."""
    counts = np.zeros((len(fit.live), len(fit.term_labels)))
    for batch in fit.batches():
        passage_counts = fit.vocabulary.count(batch.passages.words)
        counts += (membership(batch.topics, len(fit.live)) @ passage_counts).toarray()
    return counts


def _fitted_clusters(fit: StoredFit) -> set[int]:
    """Return the model's clusters that have not been split since, whose weights therefore still hold."""
    split_clusters = {parent for added in fit.topic_set.added for parent in added.parents}
    return set(range(fit.topic_set.model.n_topics_)) - split_clusters


def _term_weights(fit: StoredFit) -> _TermWeights:
    """Weigh terms as the model does if it has a distribution over them, and otherwise by their counts in the texts."""
    counts = _term_counts(fit)

    # The vocabulary outlives the documents that were pruned or erased, whose words must not be shown.
    columns = np.flatnonzero(counts.any(axis=0))
    counts = counts[:, columns]
    fitted = _fitted_weights(fit)[:, columns]
    weights = np.where(counts.any(axis=1, keepdims=True), counts, fitted)
    if fit.topic_set.model.has_term_distributions:
        is_fitted = fitted.any(axis=1)
        weights[is_fitted] = fitted[is_fitted]
        if not is_fitted.all():
            notify(f"The model has no weights for topics {_ids(fit, ~is_fitted)}, so theirs come from their texts.")

    is_empty = ~weights.any(axis=1)
    if is_empty.any():
        notify(f"Topics {_ids(fit, is_empty)} have no terms, since no text of theirs has any.")
    weights[~is_empty] /= weights[~is_empty].sum(axis=1, keepdims=True)
    return _TermWeights([fit.term_labels[column] for column in columns], weights, counts)


def _fitted_weights(fit: StoredFit) -> np.ndarray:
    """Return the model's positive weights by live topic. A topic with a cluster that it has none for gets zeros."""
    model = fit.topic_set.model
    fitted_clusters = _fitted_clusters(fit)
    weights = np.zeros((len(fit.live), len(fit.term_labels)))
    for position, topic in enumerate(fit.live):
        if fitted_clusters.issuperset(topic.clusters):
            components = np.maximum(model.components_[topic.clusters], 0)
            weights[position, : components.shape[1]] = components.sum(axis=0)
    return weights


def _ids(fit: StoredFit, is_listed: np.ndarray | np.bool) -> str:
    return ", ".join(str(fit.live[position].id) for position in np.flatnonzero(is_listed))
