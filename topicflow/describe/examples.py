"""Typical texts of a topic, by LexRank (Erkan and Radev 2004)."""

import numpy as np

from topicflow.arrays import largest, unit_rows

_CANDIDATES = 300
_JUMP = 0.15
_NEAR_DUPLICATE = 0.9


def lexrank(similarity: np.ndarray) -> np.ndarray:
    """The stationary distribution of a walk along the positive similarities, with a random jump."""
    weights = np.maximum(similarity, 0) + 1e-9
    walk = weights / weights.sum(axis=1, keepdims=True)
    n = len(walk)
    return np.linalg.solve(np.eye(n) - (1 - _JUMP) * walk.T, np.full(n, _JUMP / n))


def typical(vectors: np.ndarray, count: int) -> list[int]:
    """Rows of the most central texts, none nearly the same as an earlier one."""
    if not len(vectors):
        return []
    candidates = largest(vectors @ unit_rows(vectors.mean(axis=0)), _CANDIDATES)
    similarity = vectors[candidates] @ vectors[candidates].T
    # Near-duplicates would vote for each other.
    votes = np.where(similarity > _NEAR_DUPLICATE, 0, similarity)
    picked: list[int] = []
    for row in largest(lexrank(votes), len(candidates)):
        if len(picked) < count and (similarity[row, picked] <= _NEAR_DUPLICATE).all():
            picked.append(row)
    return candidates[picked].tolist()
