"""Gathering the texts that are like a few given ones, by steps of k-means in which only the new centre is free."""

import numpy as np

from topicflow.arrays import centroids, largest, unit_rows

# The centroid of a few texts is noisy beside those of whole topics, so it starts from this many nearest ones.
_FIRST_NEIGHBOURS = 10

# Enough for the centre to reach the middle of a large subject. A small one needs two or three.
_STEPS = 6

# The weight of the given texts' centroid, beside that of the gathered ones, whose weight is 1.
_ANCHOR_WEIGHT = 0.5


def gather(vectors: np.ndarray, topics: np.ndarray, is_given: np.ndarray) -> np.ndarray:
    """Return which texts are nearer to the given ones than to the rest of their own topic. The given ones always are.

    `vectors` is of shape (texts, dimensions), and the other two of shape (texts,).
    """
    anchor = unit_rows(vectors[is_given].mean(axis=0))
    is_member = is_given.copy()
    is_member[largest(vectors @ anchor, _FIRST_NEIGHBOURS)] = True
    for _ in range(_STEPS):
        centre = unit_rows(unit_rows(vectors[is_member].mean(axis=0)) + _ANCHOR_WEIGHT * anchor)
        rest = centroids(vectors, np.where(is_member, -1, topics), topics.max() + 1)
        is_member = is_given | (vectors @ centre > np.sum(vectors * rest[topics], axis=1))
    return is_member
