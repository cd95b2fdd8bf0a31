"""Typical texts of a topic, by LexRank (Erkan and Radev 2004)."""

import numpy as np

from topicflow.arrays import largest, unit_rows

# LexRank's time grows with the cube of the texts, so it ranks only this many, those nearest the centroid.
_MAX_CANDIDATES = 300
# The chance that a step of the walk jumps to any text. This is PageRank's usual value.
_JUMP_PROBABILITY = 0.15
# Texts more similar than this say the same thing, and one of them is enough.
_NEAR_DUPLICATE_SIMILARITY = 0.9


def lexrank(similarity: np.ndarray) -> np.ndarray:
    """Score how central each text is, given similarities of shape (texts, texts).

    The scores are the stationary distribution of a walk along the positive similarities, with a random jump.
    """
    n_texts = len(similarity)
    weights = np.maximum(similarity, 0) + 1e-9
    transitions = weights / weights.sum(axis=1, keepdims=True)
    jumps = np.full(n_texts, _JUMP_PROBABILITY / n_texts)
    return np.linalg.solve(np.eye(n_texts) - (1 - _JUMP_PROBABILITY) * transitions.T, jumps)


def typical(vectors: np.ndarray, count: int) -> list[int]:
    """The rows of up to `count` central texts, best first, without near-duplicates.

    `vectors` is (texts, dimensions), with rows of unit length.
    """
    if not len(vectors):
        return []
    centroid = unit_rows(vectors.mean(axis=0))
    candidates = largest(vectors @ centroid, _MAX_CANDIDATES)
    similarity = vectors[candidates] @ vectors[candidates].T
    is_near_duplicate = similarity > _NEAR_DUPLICATE_SIMILARITY
    # Near-duplicates would vote for each other.
    centrality = lexrank(np.where(is_near_duplicate, 0, similarity))

    picked: list[int] = []
    for row in largest(centrality, len(candidates)):
        if len(picked) < count and not is_near_duplicate[row, picked].any():
            picked.append(row)
    return candidates[picked].tolist()
