"""SeNMFk-style factorisation (Vangara et al. 2021): TF-IDF and word context together, with the count by stability."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from topicflow.arrays import largest, unit_rows
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf
from topicflow.models.common.inputs import Words
from topicflow.models.common.parameters import AtLeastTwo
from topicflow.models.nmf import NMFModel
from topicflow.models.senmfk.factorisation import factorise, stack_context
from topicflow.models.senmfk.search import choose_trial, search_counts
from topicflow.models.senmfk.stability import Trial, try_count
from topicflow.models.senmfk.word_context import context_counts, shifted_ppmi

# The search for the count sees no more texts than this, which bounds its cost.
_SEARCH_TEXTS = 3000
# Only this many of the commonest terms get a context, whose size grows with the square of their number.
_CONTEXT_TERMS = 3000


@dataclass(kw_only=True, eq=False, repr=False)
class SeNMFkModel(NMFModel):
    """A SeNMFk-style topic model: NMF of TF-IDF and word context, with as many topics as repeated fits agree on.

    Each count up to `max_topics` that is tried is fitted `runs` times, and is stable if its worst silhouette reaches
    `least_stability`. `stability_` has a row for each, with its `topics`, `stability` and relative `error`.
    """

    name = "senmfk"
    search_space: ClassVar = {"context_weight": [0.25, 0.5, 1.0]}

    context_weight: Annotated[float, Field(ge=0, le=10)] = 0.5
    max_topics: AtLeastTwo = 50
    runs: AtLeastTwo = 6
    least_stability: Annotated[float, Field(gt=0, le=1)] = 0.8

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        self.idf_ = inverse_document_frequency(features.counts)
        weighted = tfidf(features.counts, self.idf_)
        document_frequency = features.counts.getnnz(axis=0)
        terms = np.sort(largest(document_frequency, _CONTEXT_TERMS))
        context = shifted_ppmi(context_counts(words, self.vocabulary_, terms))

        # The texts come in the order of their hashes, so the first are a fair sample.
        sample = stack_context(weighted[:_SEARCH_TEXTS][:, terms], context[:, terms], self.context_weight)
        chosen = self._search(sample, self._topic_count(features))

        start = np.zeros((chosen.count, weighted.shape[1]), np.float32)
        start[:, terms] = chosen.topics
        matrix = stack_context(weighted, context, self.context_weight)
        _, topics = factorise(matrix, chosen.count, self.max_iter, start=start)
        return unit_rows(topics)

    def _search(self, sample: sparse.csr_matrix, expected: int) -> Trial:
        """Try the given count, or search for one. Record each trial in `stability_`, and return the chosen one."""
        if self.n_topics == "auto":
            trials = search_counts(
                sample,
                expected,
                max_topics=self.max_topics,
                n_runs=self.runs,
                least_stability=self.least_stability,
                seed=self.random_state,
            )
            chosen = choose_trial(trials, expected, max_topics=self.max_topics, least_stability=self.least_stability)
        else:
            chosen = try_count(sample, expected, self.runs, self.random_state)
            trials = [chosen]
        self.stability_: list[dict[str, float]] = [
            {"topics": trial.count, "stability": trial.reported_stability, "error": trial.error} for trial in trials
        ]
        return chosen
