"""SeNMFk-style factorisation (Vangara et al. 2021): TF-IDF and word context together, with the count by stability."""

import warnings
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from topicflow.arrays import largest, unit_rows
from topicflow.models.base import Words
from topicflow.models.common.features import Features, inverse_document_frequency, tfidf
from topicflow.models.nmf import NMFModel
from topicflow.models.senmfk.stability import matched_topics
from topicflow.models.senmfk.word_context import context_counts, shifted_ppmi
from topicflow.notices import notify

# The search sees no more than this, and stops after so many unstable counts in a row. That bounds its cost.
_SEARCH_TEXTS, _CONTEXT_TERMS, _SEARCH_STEPS = 3000, 3000, 60
_PATIENCE = 3
_NOISE = 0.015


@dataclass(kw_only=True, eq=False, repr=False)
class SeNMFkModel(NMFModel):
    """`stability_` has a row for each count that was tried, with its `stability` and relative `error`."""

    name = "senmfk"
    search_space: ClassVar = {"context_weight": [0.25, 0.5, 1.0]}

    context_weight: Annotated[float, Field(ge=0, le=10)] = 0.5
    max_topics: Annotated[int, Field(ge=2)] = 50
    runs: Annotated[int, Field(ge=2)] = 6
    least_stability: Annotated[float, Field(gt=0, le=1)] = 0.8

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        self.idf_ = inverse_document_frequency(features.counts)
        weighted = tfidf(features.counts, self.idf_)
        terms = np.sort(largest(features.counts.getnnz(axis=0), _CONTEXT_TERMS))
        context = shifted_ppmi(context_counts(words, self.vocabulary_, terms))
        # The texts come in the order of their hashes, so the first are a fair sample.
        sample = self._joined(weighted[:_SEARCH_TEXTS][:, terms], context[:, terms])
        expected = self._topic_count(features)
        found = self._search(sample, expected)
        chosen = self._chosen(expected)
        start = np.zeros((chosen, weighted.shape[1]), np.float32)
        start[:, terms] = found[chosen]
        return unit_rows(_factorise(self._joined(weighted, context), chosen, self.max_iter, start=start)[1])

    def _joined(self, weighted: sparse.csr_matrix, context: sparse.csr_matrix) -> sparse.csr_matrix:
        """Each word's context is one more document. Together they weigh `context_weight` times the real ones."""
        scale = self.context_weight * np.linalg.norm(weighted.data) / max(np.linalg.norm(context.data), 1e-9)
        return sparse.vstack([weighted, context * scale], "csr", np.float32)

    def _search(self, matrix: sparse.csr_matrix, expected: int) -> dict[int, np.ndarray]:
        """The mean topics of each count that is tried."""
        self.stability_: list[dict[str, float]] = []
        found: dict[int, np.ndarray] = {}
        misses = 0
        steps, drops = _candidates(matrix, self.max_topics) if self.n_topics == "auto" else ({expected}, set())
        # Two or three topics are stable in most corpora, and say little of one that has twenty.
        for count in sorted(count for count in steps | drops if count >= min(expected / 4, max(steps))):
            # Too few topics are unstable as well, since they can be joined in many ways.
            if misses < _PATIENCE or count <= expected or count in drops:
                rng = np.random.default_rng([self.random_state, count])
                runs, errors = zip(*(_perturbed_run(matrix, count, rng) for _ in range(self.runs)), strict=True)
                found[count], stability = matched_topics(np.array(runs)[np.argsort(errors)])
                self.stability_.append({"topics": count, "stability": round(stability, 4), "error": min(errors)})
                misses = 0 if stability >= self.least_stability else misses + 1
        return found

    def _chosen(self, expected: int) -> int:
        """The largest stable count. Among unstable ones the smallest score best, so stability then says nothing."""
        if self.n_topics != "auto":
            return expected
        stable = [int(row["topics"]) for row in self.stability_ if row["stability"] >= self.least_stability]
        if not stable:
            notify("senmfk found no count stable, and keeps the one nearest to what nmf would choose.")
            return min((int(row["topics"]) for row in self.stability_), key=lambda count: abs(count - expected))
        if max(stable) == self.max_topics:
            notify(f"senmfk is stable at its limit of {self.max_topics} topics. model.options.max_topics allows more.")
        return max(stable)


def _candidates(matrix: sparse.csr_matrix, most: int) -> tuple[set[int], set[int]]:
    """Counts in steps of about a seventh, and the three after which the singular values drop most."""
    strengths = randomized_svd(matrix, min(most + 1, *matrix.shape), random_state=0)[1]
    strengths = strengths[strengths > 1e-3 * strengths[0]]
    most = min(most, len(strengths))
    steps = {min(most, round(2 * (8 / 7) ** step)) for step in range(100)}
    return steps, {int(at) + 2 for at in largest(strengths[1:-1] / strengths[2:], 3)}


def _perturbed_run(matrix: sparse.csr_matrix, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Topics and relative error from a random start. With a fixed one, nearly every count would look stable."""
    noisy = matrix.copy()
    noisy.data *= rng.uniform(1 - _NOISE, 1 + _NOISE, noisy.nnz).astype(np.float32)
    weights, topics = _factorise(noisy, count, _SEARCH_STEPS, seed=int(rng.integers(2**31)))
    explained = 2 * np.sum(weights * (noisy @ topics.T)) - np.sum((weights.T @ weights) * (topics @ topics.T))
    return unit_rows(topics), float(np.sqrt(max(0, 1 - explained / np.sum(noisy.data**2))))


def _factorise(
    matrix: sparse.csr_matrix, count: int, steps: int, *, seed: int = 0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    first = {"init": "random"} if start is None else {"init": "custom", "H": start, "W": matrix @ start.T}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return non_negative_factorization(matrix, n_components=count, max_iter=steps, random_state=seed, **first)[:2]
