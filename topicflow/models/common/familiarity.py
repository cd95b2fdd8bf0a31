"""The novelty test: whether a text is like the ones that a model was fitted on."""

from dataclasses import dataclass

import numpy as np

from topicflow.arrays import centroids
from topicflow.models.common.features import Features

# The share of fitted texts that fall below the threshold, and so about the rate of false alarms on more of their kind.
_NOVEL_SHARE = 0.04
# The threshold is lowered by this much, so that rounding cannot fail a text that lies exactly on it.
_ROUNDING_MARGIN = 1e-4
# A sum of unit vectors that is shorter than this has no direction: the group has no other member.
_MIN_LENGTH = 1e-3


@dataclass(frozen=True)
class Familiarity:
    """A novelty test: a text is familiar if its cosine similarity to some centroid reaches a threshold."""

    # Unit centroids, of shape (groups, dimensions).
    centres: np.ndarray
    # The threshold. It comes from the fitted texts, because a fixed cosine would mean something else for each encoder.
    floor: float

    def knows(self, features: Features) -> np.ndarray:
        """Tell for each text whether it is familiar. One whose vector is zero is not, unless it was given a topic."""
        vectors = _compared_vectors(features)
        best_similarity = (vectors @ self.centres.T).max(axis=1)
        is_familiar = (best_similarity >= self.floor) & vectors.any(axis=1)
        if features.given_topics is None:
            return is_familiar
        return is_familiar | (features.given_topics >= 0)


def fit_familiarity(features: Features, groups: np.ndarray, n_groups: int) -> Familiarity:
    """Fit the novelty test to texts whose group numbers are `groups`, of shape (texts,)."""
    vectors = _compared_vectors(features)
    centres = centroids(vectors, groups, n_groups)
    best_similarity = (vectors @ centres.T).max(axis=1)

    # A fitted text pulls its centroid towards itself, which a new one cannot: compare it with the rest of its group.
    group_sums = np.zeros_like(centres)
    np.add.at(group_sums, groups, vectors)
    rest_of_group = group_sums[groups] - vectors
    lengths = np.linalg.norm(rest_of_group, axis=1)
    similarity_to_rest = np.sum(vectors * rest_of_group, axis=1) / np.maximum(lengths, _MIN_LENGTH)
    left_out_similarity = np.where(lengths > _MIN_LENGTH, similarity_to_rest, best_similarity)

    threshold = float(np.quantile(np.minimum(left_out_similarity, best_similarity), _NOVEL_SHARE))
    return Familiarity(centres, threshold - _ROUNDING_MARGIN)


def _compared_vectors(features: Features) -> np.ndarray:
    """Return the uncentred embeddings, or the LSA vectors if there are none.

    Centring would hide the very thing sought: distance from all that the corpus has in common.
    """
    return features.vectors if features.embeddings is None else features.embeddings
