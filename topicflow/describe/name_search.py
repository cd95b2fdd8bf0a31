"""Searching a sample's texts with the candidates for names, to see how well each finds its own group."""

from collections.abc import Mapping, Sequence

import numpy as np

# A search covers this many texts, and some of the group's own if those have few.
_SEARCHED_TEXTS = 3000
_MIN_OWN_TEXTS = 50


class NameSearch:
    """The similarity of every name with the searched texts, worked out once for all groups.

    `text_vectors` is (texts, dimensions), in random order, and `vector_of` gives each name's embedding.
    """

    def __init__(self, text_vectors: np.ndarray, vector_of: Mapping[str, np.ndarray]) -> None:
        self.vector_of = vector_of
        self._text_vectors = text_vectors
        name_vectors = np.reshape(list(vector_of.values()), (len(vector_of), text_vectors.shape[1]))
        self._scores_of = dict(zip(vector_of, name_vectors @ text_vectors[:_SEARCHED_TEXTS].T, strict=True))

    def average_precision(self, queries: Sequence[Sequence[str]], members: np.ndarray) -> np.ndarray:
        """Return how well each query finds the texts at the positions `members`, of shape (queries,).

        A query is one name, or several whose embeddings are added.
        """
        own = np.union1d(members[members < _SEARCHED_TEXTS], members[:_MIN_OWN_TEXTS])
        own_vectors = self._text_vectors[own]
        is_other = np.ones(min(len(self._text_vectors), _SEARCHED_TEXTS), bool)
        is_other[own[own < _SEARCHED_TEXTS]] = False
        n_hits = np.arange(1, len(own) + 1)

        precisions = []
        for names in queries:
            own_scores = np.sort(own_vectors @ sum(self.vector_of[name] for name in names))[::-1]
            other_scores = np.sort(np.sum([self._scores_of[name] for name in names], axis=0)[is_other])
            n_others_above = len(other_scores) - other_scores.searchsorted(own_scores)
            precisions.append(np.mean(n_hits / (n_hits + n_others_above)))
        return np.array(precisions)
