"""The features that models share: term counts, meaning (the centred embedding) and wording (LSA of the terms)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from topicflow.arrays import membership, unit_rows
from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

# The LSA axes that are fitted and stored. Each user of them takes as many of the first as it needs.
_MAX_LSA_RANK = 200
# The LSA axes in `Features.vectors`. Saved subtopics are vectors of this blend, so it cannot change.
_DEFAULT_LSA_RANK = 100
# The weight of those axes beside the embedding, whose weight is 1. It is fixed for the same reason.
_DEFAULT_LSA_WEIGHT = 0.4


@dataclass(frozen=True)
class Features:
    """What a model reads of some texts, with one row per text."""

    # Shape (texts, terms).
    counts: sparse.csr_matrix
    # Unit vectors of shape (texts, dimensions), or None for a model that uses no encoder.
    embeddings: np.ndarray | None
    # The embeddings less the fitted corpus's mean, at unit length again.
    meaning: np.ndarray | None
    # Centred LSA vectors of shape (texts, axes), strongest axis first.
    wording: np.ndarray
    # For the model of the user's own groups: each text's given topic, or -1 where it is to be predicted.
    given_topics: np.ndarray | None = None

    def __len__(self) -> int:
        return self.counts.shape[0]

    def take(self, rows: np.ndarray) -> "Features":
        """Return the features of these rows."""
        return Features(
            counts=self.counts[rows],
            embeddings=None if self.embeddings is None else self.embeddings[rows],
            meaning=None if self.meaning is None else self.meaning[rows],
            wording=self.wording[rows],
            given_topics=None if self.given_topics is None else self.given_topics[rows],
        )

    def joined(self, rank: int, weight: float) -> np.ndarray:
        """Join meaning and the first `rank` axes of wording, times `weight`, into one unit vector per text.

        With no embeddings, the vector is wording alone.
        """
        wording = unit_rows(self.wording[:, :rank])
        if self.meaning is None:
            return wording
        return unit_rows(np.hstack([self.meaning, np.float32(weight) * wording]))

    @cached_property
    def vectors(self) -> np.ndarray:
        """The default blend of meaning and wording, which subtopics, examples and matching use."""
        return self.joined(_DEFAULT_LSA_RANK, _DEFAULT_LSA_WEIGHT)


@dataclass(frozen=True)
class Space:
    """The fitted map from term counts and embeddings to `Features`."""

    # Each term's stem, as a row of `projection`; -1 for a phrase.
    stems: np.ndarray
    # Each stem's inverse document frequency.
    idf: np.ndarray
    # The LSA axes, of shape (stems, axes).
    projection: np.ndarray
    # The mean LSA vector of the fitted texts.
    wording_mean: np.ndarray
    # Their mean embedding; empty for a model that uses no encoder.
    meaning_mean: np.ndarray

    def features(self, counts: sparse.csr_matrix, embeddings: np.ndarray | None) -> Features:
        """Compute features from counts of shape (texts, terms) and unit embeddings of shape (texts, dimensions)."""
        stem_counts = counts @ membership(self.stems, len(self.idf)).T
        weighted = tfidf(stem_counts, self.idf)
        wording = weighted @ self.projection
        # A text with no known word says nothing by its wording, so it stays at the origin.
        has_known_word = weighted.getnnz(axis=1) > 0
        wording[has_known_word] -= self.wording_mean
        meaning = None if embeddings is None else unit_rows(embeddings - self.meaning_mean)
        return Features(counts, embeddings, meaning, wording.astype(np.float32))


def fit_space(
    counts: sparse.csr_matrix, embeddings: np.ndarray | None, vocabulary: Vocabulary, language: str, seed: int
) -> Space:
    """Fit LSA to the stems of counts of shape (texts, terms), and find the means that features are centred on."""
    from sklearn.utils.extmath import randomized_svd

    stems = _number_stems(vocabulary, language)
    stem_counts = counts @ membership(stems, stems.max() + 1).T
    idf = inverse_document_frequency(stem_counts)
    weighted = tfidf(stem_counts, idf)
    rank = min(_MAX_LSA_RANK, *weighted.shape)
    _, _, axes = randomized_svd(weighted, rank, n_iter=4, random_state=seed)
    projection = np.ascontiguousarray(axes.T, np.float32)
    wording_mean = (weighted @ projection).mean(axis=0)
    meaning_mean = np.zeros(0, np.float32) if embeddings is None else embeddings.mean(axis=0)
    return Space(stems, idf, projection, wording_mean, meaning_mean)


def _number_stems(vocabulary: Vocabulary, language: str) -> np.ndarray:
    """Give each term the number of its stem, in order of first use, and each phrase -1."""
    stem = stemmer(language)
    number_of_stem: dict[str, int] = {}
    numbers = []
    for term in vocabulary.terms:
        if " " in term:
            numbers.append(-1)
        else:
            numbers.append(number_of_stem.setdefault(stem(term), len(number_of_stem)))
    return np.array(numbers)


def lsa_rank_for(n_topics: int) -> int:
    """Return how many LSA axes to cluster on. Weaker axes follow single words that cut across topics."""
    return 2 * n_topics + 10


def inverse_document_frequency(counts: sparse.csr_matrix) -> np.ndarray:
    """Compute the smoothed inverse document frequency of each term, from counts of shape (texts, terms)."""
    n_texts = counts.shape[0]
    document_frequency = counts.getnnz(axis=0)
    return (np.log((1 + n_texts) / (1 + document_frequency)) + 1).astype(np.float32)


def tfidf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """Weight counts of shape (texts, terms) by sublinear TF-IDF, with rows of unit length."""
    weighted = counts.tocsr().astype(np.float32).sorted_indices()
    weighted.data = (1 + np.log(weighted.data)) * idf[weighted.indices]
    rows = np.repeat(np.arange(weighted.shape[0]), np.diff(weighted.indptr))
    lengths = np.sqrt(np.bincount(rows, np.square(weighted.data)))
    weighted.data = (weighted.data / lengths[rows]).astype(np.float32)
    return weighted
