"""Topic diversity and inverted rank-biased overlap. Each gives one value per list; their mean is the usual figure."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

# The weight of each rank relative to the one above. At 0.9 the first ten words carry most of the weight.
_PERSISTENCE = 0.9


def diversity(topics: Sequence[Sequence[str]]) -> list[float]:
    """Distinct words as a share of those listed (Dieng et al. 2020). A word in three lists counts a third in each."""
    times_listed = Counter(chain.from_iterable(topics))
    values = []
    for words in topics:
        distinct = sum(1 / times_listed[word] for word in words)
        values.append(distinct / max(1, len(words)))
    return values


def rank_biased_overlap(one: Sequence[str], other: Sequence[str]) -> float:
    """The overlap of two ranked lists, from 0 to 1, in which the top ranks count most (Webber et al. 2010).

    This is the extrapolated form, to the depth of the shorter list.
    """
    if set(one).isdisjoint(other):
        return 0.0
    depths = np.arange(1, min(len(one), len(other)) + 1)
    agreements = []
    for depth in depths.tolist():
        shared = set(one[:depth]) & set(other[:depth])
        agreements.append(len(shared) / depth)
    weighted = np.array(agreements) * _PERSISTENCE**depths
    return float((1 - _PERSISTENCE) / _PERSISTENCE * weighted.sum() + weighted[-1])


def inverted_rbo(topics: Sequence[Sequence[str]]) -> list[float]:
    """One minus each list's mean rank-biased overlap with the others (Bianchi et al. 2021); 1 if it is alone."""
    values = []
    for position, words in enumerate(topics):
        others = [*topics[:position], *topics[position + 1 :]]
        total_overlap = sum(rank_biased_overlap(words, other) for other in others)
        values.append(1 - total_overlap / max(1, len(others)))
    return values
