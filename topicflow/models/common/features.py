"""The features that models share: term counts, meaning and wording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from topicflow.arrays import membership, unit_rows
from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

_WORDING_RANK = 200


@dataclass(frozen=True)
class Features:
    """One row per text. `meaning` is the centred embedding; `wording` is TF-IDF on its main axes, strongest first."""

    counts: sparse.csr_matrix
    embeddings: np.ndarray | None
    meaning: np.ndarray | None
    wording: np.ndarray

    def __len__(self) -> int:
        return self.counts.shape[0]

    def take(self, rows: np.ndarray) -> "Features":
        embeddings, meaning = (None if part is None else part[rows] for part in (self.embeddings, self.meaning))
        return Features(self.counts[rows], embeddings, meaning, self.wording[rows])

    def joined(self, rank: int, weight: float) -> np.ndarray:
        """Unit vectors of meaning and the first `rank` axes of wording; wording alone if there are no embeddings."""
        wording = unit_rows(self.wording[:, :rank])
        return wording if self.meaning is None else unit_rows(np.hstack([self.meaning, np.float32(weight) * wording]))

    @cached_property
    def vectors(self) -> np.ndarray:
        """The all-purpose blend, for what every model gets: subtopics, examples and matching."""
        return self.joined(100, 0.4)


@dataclass(frozen=True)
class Space:
    """The fitted map from counts and embeddings to features. `stems` gives each term's row in `projection`, or -1."""

    stems: np.ndarray
    idf: np.ndarray
    projection: np.ndarray
    wording_mean: np.ndarray
    meaning_mean: np.ndarray

    def features(self, counts: sparse.csr_matrix, embeddings: np.ndarray | None) -> Features:
        weighted = tfidf(counts @ membership(self.stems, len(self.idf)).T, self.idf)
        wording = weighted @ self.projection
        # A text with no known word says nothing by its wording, so it stays at the origin.
        wording -= self.wording_mean * (weighted.getnnz(axis=1) > 0)[:, None]
        meaning = None if embeddings is None else unit_rows(embeddings - self.meaning_mean)
        return Features(counts, embeddings, meaning, wording.astype(np.float32))


def fit_space(
    counts: sparse.csr_matrix, embeddings: np.ndarray | None, vocabulary: Vocabulary, language: str, seed: int
) -> Space:
    stem = stemmer(language)
    index: dict[str, int] = {}
    stems = np.array([-1 if " " in term else index.setdefault(stem(term), len(index)) for term in vocabulary.terms])
    folded = counts @ membership(stems, len(index)).T
    idf = inverse_document_frequency(folded)
    weighted = tfidf(folded, idf)
    axes = randomized_svd(weighted, min(_WORDING_RANK, *weighted.shape), n_iter=4, random_state=seed)[2]
    projection = np.ascontiguousarray(axes.T, np.float32)
    meaning_mean = np.zeros(0, np.float32) if embeddings is None else embeddings.mean(axis=0)
    return Space(stems, idf, projection, (weighted @ projection).mean(axis=0), meaning_mean)


def inverse_document_frequency(counts: sparse.csr_matrix) -> np.ndarray:
    return (np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0))) + 1).astype(np.float32)


def tfidf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """Sublinear TF-IDF with rows of unit length."""
    weighted = counts.tocsr().astype(np.float32).sorted_indices()
    weighted.data = (1 + np.log(weighted.data)) * idf[weighted.indices]
    return normalize(weighted) if weighted.shape[0] else weighted
