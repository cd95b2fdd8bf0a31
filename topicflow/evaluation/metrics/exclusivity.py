"""FREX and exclusivity (Bischof and Airoldi 2012), as R's stm defines them in `labelTopics` and `exclusivity`.

`weights`, of shape (topics, terms), is each topic's distribution over the terms, which stm calls beta. A term's FREX is
a harmonic mean of two of its quantiles in a topic: that of its weight, and that of the topic's share of its weights.
"""

import numpy as np

# stm's defaults. It gives the exclusive share more weight in a topic's score than in the choice of its words.
_SHARE_WEIGHT_OF_WORDS = 0.5
_SHARE_WEIGHT_OF_SCORE = 0.7
_TOP_TERMS = 10


def frex(weights: np.ndarray, term_counts: np.ndarray) -> np.ndarray:
    """Each term's FREX in each topic, from 0 to 1. `term_counts` says how often the corpus has each term."""
    return _frex(weights, _shrunk(_shares(weights), term_counts), _SHARE_WEIGHT_OF_WORDS)


def exclusivity(weights: np.ndarray) -> list[float | None]:
    """The summed FREX of each topic's ten heaviest terms, so at most 10. A topic with no terms has None."""
    scores = _frex(weights, _shares(weights), _SHARE_WEIGHT_OF_SCORE)
    heaviest = np.argsort(-weights, axis=1, kind="stable")[:, :_TOP_TERMS]
    sums = np.take_along_axis(scores, heaviest, axis=1).sum(axis=1)
    return [float(total) if row.any() else None for total, row in zip(sums, weights, strict=True)]


def _frex(weights: np.ndarray, shares: np.ndarray, share_weight: float) -> np.ndarray:
    from scipy.stats import rankdata

    n_terms = weights.shape[1]
    frequent = rankdata(weights, axis=1) / n_terms
    exclusive = rankdata(shares, axis=1) / n_terms
    return 1 / (share_weight / exclusive + (1 - share_weight) / frequent)


def _shares(weights: np.ndarray) -> np.ndarray:
    """Each topic's share of each term's weights."""
    totals = weights.sum(axis=0)
    return weights / np.where(totals > 0, totals, 1)


def _shrunk(shares: np.ndarray, term_counts: np.ndarray) -> np.ndarray:
    """Shrink a rare term's shares towards even ones (James-Stein; Hausser and Strimmer 2009). One use says nothing."""
    even = 1 / len(shares)
    variance = (shares * (1 - shares)).sum(axis=0) / np.maximum(term_counts - 1, 1)
    deviation = ((shares - even) ** 2).sum(axis=0)
    intensity = np.minimum(variance / np.where(deviation > 0, deviation, 1), 1)
    intensity[term_counts <= 1] = 1
    return intensity * even + (1 - intensity) * shares
