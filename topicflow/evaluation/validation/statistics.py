"""Statistics of coders' answers.

`votes`, of shape (items, options), counts the coders who chose each option. `keys` has the column of each intruder.
"""

import numpy as np

from topicflow.exports.statistics.regression import Mean, mean_with_interval
from topicflow.exports.statistics.shares import clustered_interval, wilson


def precision(votes: np.ndarray, keys: np.ndarray) -> Mean:
    """The share of answers that found the intruder, with Wilson's 95% interval.

    Coders stumble over the same items, so the answers to one item are a cluster, which can only widen the interval.
    """
    right, sizes = votes[np.arange(len(keys)), keys], votes.sum(axis=1)
    low, high = wilson(right.sum(), sizes.sum())
    if len(sizes) > 1 and sizes.max() > 1:
        [clustered_low], [clustered_high] = clustered_interval(right[:, None], sizes)
        low, high = min(low, clustered_low), max(high, clustered_high)
    return Mean(float(right.sum() / sizes.sum()), float(low), float(high))


def p_against_chance(votes: np.ndarray, keys: np.ndarray) -> float:
    """The exact probability of this many right answers or more, were each item's intruder any one of its options.

    The answers are held fixed, so coders who think alike are not taken for independent. For one coder it is the
    binomial test.
    """
    distribution = np.ones(1)
    for item in votes:
        distribution = np.convolve(distribution, np.bincount(item) / len(item))
    return min(float(distribution[votes[np.arange(len(keys)), keys].sum() :].sum()), 1)


def mean_rating(votes: np.ndarray) -> Mean:
    """The mean of ratings from 1 up, with a 95% interval in which the ratings of one item are a cluster."""
    items, options = (np.repeat(places.ravel(), votes.ravel()) for places in np.indices(votes.shape))
    mean = mean_with_interval(options + 1.0, items)
    if mean.low is None or mean.high is None or mean.low == mean.high:
        # Ratings that do not vary give no estimate of their error.
        return Mean(mean.mean)
    return Mean(mean.mean, max(mean.low, 1), min(mean.high, votes.shape[1]))


def krippendorff_alpha(votes: np.ndarray, *, ordinal: bool) -> float | None:
    """Krippendorff's alpha, nominal or ordinal. It is None unless some item has two answers, and the answers vary."""
    votes = votes[votes.sum(axis=1) > 1]
    totals = votes.sum(axis=0)
    if ordinal:
        midranks = np.cumsum(totals) - totals / 2
        distances = np.subtract.outer(midranks, midranks) ** 2
    else:
        distances = 1 - np.eye(len(totals))
    expected = totals @ distances @ totals
    if not expected:
        return None
    observed = (((votes @ distances) * votes).sum(axis=1) / (votes.sum(axis=1) - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / expected)
