"""Choosing the texts whose true topics would teach the model most.

They are chosen by greedy facility location: each stands for the most texts of its topic that none before it does,
and texts far from their topic's centre count for more. The least confident texts are a worse choice: they are
mostly odd ones, and teach nothing about the others.
"""

import numpy as np
from scipy.stats import rankdata

from topicflow.arrays import centroids, unit_rows
from topicflow.clustering.neighbours import nearest

# The chosen texts' neighbourhoods could together cover this share of the corpus, which favours its dense parts.
_COVERED_SHARE = 0.5

# A smaller neighbourhood is mostly chance.
_FEWEST_NEIGHBOURS = 10

# A larger one costs memory, and changes the choice little.
_MOST_NEIGHBOURS = 200


def most_worth_checking(
    vectors: np.ndarray, topics: np.ndarray, candidates: np.ndarray, checked: np.ndarray, count: int
) -> list[int]:
    """Return the rows of at most `count` texts, best first.

    Args:
        vectors: Of shape (texts, dimensions).
        topics: Each text's topic.
        candidates: The rows to choose from.
        checked: The rows whose topic is already known, and whose neighbours therefore count for nothing.
        count: How many to choose.
    """
    usual_size = _COVERED_SHARE * len(vectors) / (count + len(checked))
    size = round(np.clip(usual_size, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
    neighbours, similarities = nearest(vectors, size, vectors)
    is_in_same_topic = topics[neighbours] == topics[:, None]
    values = np.where(is_in_same_topic, np.maximum(similarities, 0) ** 2, 0)
    values *= _suspicion(vectors, topics, neighbours)[neighbours]

    is_open = np.ones(len(vectors), bool)
    is_open[neighbours[checked][is_in_same_topic[checked]]] = False
    values = values[candidates]
    neighbours = neighbours[candidates]
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        gains = np.sum(values * is_open[neighbours], axis=1)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        is_open[neighbours[best][values[best] > 0]] = False
    return candidates[chosen].tolist()


def _suspicion(vectors: np.ndarray, topics: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Weigh each text from 1 to 2, by how far its surroundings lie from the centroid of its topic."""
    sums = np.zeros_like(vectors)
    for column in neighbours[:, :_FEWEST_NEIGHBOURS].T:
        sums += vectors[column]
    surroundings = unit_rows(sums)
    similarities = np.sum(surroundings * centroids(vectors, topics, topics.max() + 1)[topics], axis=1)
    return 1 + rankdata(-similarities) / len(similarities)
