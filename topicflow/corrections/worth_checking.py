"""Choosing the texts whose true topics would teach the model most.

They are chosen by greedy facility location: each stands for the most texts of its topic that none before it does.
The least confident texts are a worse choice, since they are mostly odd ones, and teach nothing about the others.
"""

import numpy as np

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
    rows = np.concatenate([candidates, checked])
    neighbours, similarities = nearest(vectors, size, vectors[rows])
    weights = np.where(topics[neighbours] == topics[rows, None], np.maximum(similarities, 0) ** 2, 0)

    is_open = np.ones(len(vectors), bool)
    n_candidates = len(candidates)
    is_open[neighbours[n_candidates:][weights[n_candidates:] > 0]] = False
    chosen: list[int] = []
    for _ in range(min(count, n_candidates)):
        gains = np.sum(weights[:n_candidates] * is_open[neighbours[:n_candidates]], axis=1)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        is_open[neighbours[best][weights[best] > 0]] = False
    return candidates[chosen].tolist()
