"""How little the topics' word lists overlap. Each function gives one value per list; their mean is the usual figure."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

_PERSISTENCE = 0.9


def diversity(topics: Sequence[Sequence[str]]) -> list[float]:
    """Distinct words as a share of those listed (Dieng et al. 2020). A word in three lists counts a third in each."""
    lists = Counter(word for words in topics for word in words)
    return [sum(1 / lists[word] for word in words) / max(1, len(words)) for words in topics]


def rank_biased_overlap(one: Sequence[str], other: Sequence[str]) -> float:
    """Extrapolated, to the depth of the shorter list (Webber et al. 2010)."""
    depths = np.arange(1, min(len(one), len(other)) + 1)
    if not set(one) & set(other):
        return 0.0
    weighted = np.array([len(set(one[:d]) & set(other[:d])) / d for d in depths.tolist()]) * _PERSISTENCE**depths
    return float((1 - _PERSISTENCE) / _PERSISTENCE * weighted.sum() + weighted[-1])


def inverted_rbo(topics: Sequence[Sequence[str]]) -> list[float]:
    """1 less a list's mean overlap with the others (Bianchi et al. 2021); 1 if there are no others."""
    overlaps = [sum(rank_biased_overlap(a, b) for j, b in enumerate(topics) if i != j) for i, a in enumerate(topics)]
    return [1 - overlap / max(1, len(topics) - 1) for overlap in overlaps]
