"""The tables of each live topic's distribution over the vocabulary.

`terms`, `keywords` and `frex` list a topic's terms in three orders, and `term-topic` has all the weights.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from topicflow.evaluation.metrics.exclusivity import frex
from topicflow.exports.frames import Matrix
from topicflow.exports.model_tables import StoredFit, term_counts
from topicflow.exports.statistics.observations import shown_number
from topicflow.exports.tables import Rows
from topicflow.pipeline.term_weights import weigh_terms
from topicflow.support.notices import notify

# As many as a topic has keywords by default.
_USUAL_FREX_TERMS = 10


class TermTables:
    """Builds the tables of one version's terms.

    Attributes:
        terms: The terms that some document has.
        weights: Their weights, of shape (live topics, terms).
    """

    def __init__(self, fit: StoredFit) -> None:
        self._fit = fit
        found = weigh_terms(fit.topic_set, term_counts(fit))
        self.terms = [fit.term_labels[column] for column in found.columns]
        self.weights = found.weights
        self._counts = found.counts
        if fit.topic_set.model.has_term_distributions and (ids := self._ids(~found.is_fitted)):
            notify(f"The model has no weights for topics {ids}, so theirs come from their texts.")
        if ids := self._ids(~self.weights.any(axis=1)):
            notify(f"Topics {ids} have no terms, since no text of theirs has any.")

    def heaviest(self, top: int | None) -> Rows:
        """Build `terms`, heaviest first: all that have any weight, or the `top` ones."""
        return self._listed([self._ranked(row, row)[:top] for row in self.weights])

    def by_frex(self, top: int | None) -> Rows:
        """Build `frex`: the terms that are both frequent in a topic and exclusive to it."""
        pairs = zip(self._frex, self.weights, strict=True)
        return self._listed([self._ranked(scores, row)[: top or _USUAL_FREX_TERMS] for scores, row in pairs])

    def keywords(self, top: int | None) -> Rows:
        """Build `keywords`: those of the `topics` table, in their order. One that no text has is left out."""
        described = {row["id"]: row for row in self._fit.tables.stored("descriptions") if row["level"] == "topic"}
        column_of = {term.lower(): column for column, term in enumerate(self.terms)}
        listed = [map(str.lower, described[topic.id]["keywords"]) for topic in self._fit.live]
        return self._listed([[column_of[word] for word in words if word in column_of][:top] for words in listed])

    def matrix(self) -> Matrix:
        """Build `term-topic`, with a row for each term, since no spreadsheet has columns enough for a vocabulary."""
        weights = np.ascontiguousarray(self.weights.T, np.float32)
        return Matrix("term", self.terms, self._fit.topic_columns, weights, array_columns=self._fit.is_live)

    @cached_property
    def _frex(self) -> np.ndarray:
        return frex(self.weights, self._counts.sum(axis=0))

    @staticmethod
    def _ranked(scores: np.ndarray, weights: np.ndarray) -> list[int]:
        """Return the columns of the terms that have any weight, by falling score."""
        order = np.argsort(-scores, kind="stable")
        return order[weights[order] > 0].tolist()

    def _listed(self, columns_by_topic: Sequence[Sequence[int]]) -> Rows:
        def rows() -> Iterator[dict]:
            for position, topic in enumerate(self._fit.live):
                for column in columns_by_topic[position]:
                    yield {
                        "topic": topic.id,
                        "name": topic.name,
                        "term": self.terms[column],
                        "weight": shown_number(self.weights[position, column]),
                        "count": int(self._counts[position, column]),
                        "frex": shown_number(self._frex[position, column]),
                    }

        return Rows(["topic", "name", "term", "weight", "count", "frex"], rows())

    def _ids(self, is_listed: np.ndarray | np.bool) -> str:
        return ", ".join(str(self._fit.live[position].id) for position in np.flatnonzero(is_listed))
