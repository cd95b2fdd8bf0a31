"""S³-style semantic signal separation (Kardos et al. 2025): independent axes of the embedding space."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.decomposition import FastICA

from topicflow.arrays import softmax, unit_rows
from topicflow.errors import ConfigError
from topicflow.models.base import Count, TopicModel, Words
from topicflow.models.common.features import Features
from topicflow.models.common.word_vectors import common_terms
from topicflow.notices import notify


@dataclass(kw_only=True, eq=False, repr=False)
class S3Model(TopicModel):
    """A topic is an axis with two poles, so `components_` and `transform` are signed.

    A text's topic is the axis along which it lies furthest towards the positive pole.
    """

    name = "s3"
    search_space: ClassVar = {"importance": ["combined", "axial", "angular"]}
    has_two_poles = True

    importance: Literal["axial", "angular", "combined"] = "combined"
    max_iter: Count = 200
    n_init: Count = 5

    def _fit(self, features: Features) -> np.ndarray:
        assert features.embeddings is not None
        centred = features.embeddings - self.space_.meaning_mean
        count, rank = self._topic_count(features), int(np.linalg.matrix_rank(centred, tol=1e-4))
        if rank == 0 or (count > rank and self.n_topics != "auto"):
            raise ConfigError(f"s3 can find at most {rank} topics in these embeddings, not {count}. Ask for fewer.")
        # ICA has several optima of about equal merit. Keep the one whose positive poles hold the texts best.
        fits = [self._unmix(centred, min(count, rank), self.random_state + i) for i in range(self.n_init)]
        self.unmixing_, converged = max(fits, key=lambda fit: (centred @ fit[0]).max(axis=1).mean())
        if not converged:
            notify(f"s3 had not converged after {self.max_iter} steps. model.options.max_iter allows more.")
        terms = common_terms(features.counts)
        words = self._embed_beside_texts([self.vocabulary_.labels[term] for term in terms])
        components = np.zeros((self.unmixing_.shape[1], features.counts.shape[1]))
        components[:, terms] = word_importance(self._sources(words), self.importance).T
        return components

    def _unmix(self, centred: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, bool]:
        ica = FastICA(count, max_iter=self.max_iter, whiten_solver="eigh", random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sources = ica.fit_transform(centred.astype(np.float64))
        # ICA leaves the sign free. The long tail is the pole where a few texts say something particular.
        signs = np.where((sources**3).mean(axis=0) < 0, -1, 1)
        return (ica.components_.T * signs).astype(np.float32), ica.n_iter_ < self.max_iter

    def _sources(self, embeddings: np.ndarray | None) -> np.ndarray:
        return (embeddings - self.space_.meaning_mean) @ self.unmixing_

    def _shares(self, features: Features) -> np.ndarray:
        return softmax(2 * self._sources(features.embeddings))

    def transform(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> np.ndarray:
        """Signed positions of shape (texts, topics), in standard deviations."""
        return self._sources(self.features(X, embeddings=embeddings, words=words).embeddings)


def word_importance(positions: np.ndarray, kind: str) -> np.ndarray:
    """From words' positions on the axes: the position, its cosine to each axis, or both, always with its sign."""
    return {"axial": positions, "angular": unit_rows(positions), "combined": positions**2 * unit_rows(positions)}[kind]
