"""Whether a text is like the ones that a model was fitted on."""

from dataclasses import dataclass

import numpy as np

from topicflow.arrays import centroids
from topicflow.models.common.features import Features

_OUTLYING = 0.04


@dataclass(frozen=True)
class Familiarity:
    """`floor` comes from the fitted texts, because a fixed cosine would mean something else for each encoder."""

    centres: np.ndarray
    floor: float

    def knows(self, features: Features) -> np.ndarray:
        vectors = _uncentred(features)
        return ((vectors @ self.centres.T).max(axis=1) >= self.floor) & vectors.any(axis=1)


def fit_familiarity(features: Features, groups: np.ndarray, n_groups: int) -> Familiarity:
    vectors = _uncentred(features)
    centres = centroids(vectors, groups, n_groups)
    closeness = (vectors @ centres.T).max(axis=1)
    # A fitted text pulls its own centre towards itself, which a new one cannot: take that pull out.
    sums = np.zeros_like(centres)
    np.add.at(sums, groups, vectors)
    others = sums[groups] - vectors
    lengths = np.linalg.norm(others, axis=1)
    apart = np.where(lengths > 1e-3, np.sum(vectors * others, axis=1) / np.maximum(lengths, 1e-3), closeness)
    return Familiarity(centres, float(np.quantile(np.minimum(apart, closeness), _OUTLYING)) - 1e-4)


def _uncentred(features: Features) -> np.ndarray:
    """Centring would hide the very thing sought: distance from all that the corpus has in common."""
    return features.vectors if features.embeddings is None else features.embeddings
