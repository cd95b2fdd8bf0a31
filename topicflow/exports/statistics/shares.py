"""Confidence intervals for shares, and the test for a surging or fading topic."""

import numpy as np

# A share is compared with this many earlier periods: enough to see how much it varies, and still recent.
HISTORY = 8

# The normal quantile for a two-sided 95% interval.
_Z = 1.959964
# The chance of any false alarm among all the topics of one period: about one a year in weekly refreshes.
_FALSE_ALARM_RATE = 0.02
# In a large corpus a tiny change is significant, so a share must also have moved by this factor.
_MIN_RATIO = 1.5
# Fewer texts than this are not a surge, however rare the topic was.
_MIN_SURGE_TEXTS = 5
# Equal shares can show this much variance from rounding alone.
_ROUNDING_VARIANCE = 1e-10


def wilson(counts: np.ndarray, total: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) 95% score interval of each share `counts / total`, as its lower and upper ends."""
    centre = (counts + _Z**2 / 2) / (total + _Z**2)
    count_variance = np.maximum(counts * (total - counts), 0) / total
    half_width = _Z / (total + _Z**2) * np.sqrt(count_variance + _Z**2 / 4)
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def mean_interval(sums: np.ndarray, squares: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% t interval of each topic's mean share, from its `total` documents' sum and sum of squares.

    Shares that do not vary, as in one document or a topic that none has, would give an interval of no width. They get
    Wilson's, which allows for the most that shares can vary.
    """
    from scipy.special import stdtrit

    means = sums / total
    degrees_of_freedom = max(total - 1, 1)
    variances = np.maximum(squares - sums * means, 0) / degrees_of_freedom
    half_widths = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances / total)
    varies = variances > _ROUNDING_VARIANCE
    lows, highs = wilson(sums, total)
    lows[varies] = np.maximum(means - half_widths, 0)[varies]
    highs[varies] = np.minimum(means + half_widths, 1)[varies]
    return lows, highs


def clustered_interval(sums: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% interval of each topic's share, where documents come in two or more clusters.

    `sums` is (clusters, topics), and `sizes` has each cluster's number of documents. This is Wilson's interval for the
    effective number of documents (Korn and Graubard 1998), with the jackknife's variance. Where the shares do not vary,
    each cluster counts as one document.
    """
    from scipy.special import stdtrit

    total = sizes.sum()
    shares = sums.sum(axis=0) / total
    jackknife_shifts = (sums - np.outer(sizes, shares)) / (total - sizes)[:, None]
    variances = (len(sizes) - 1) / len(sizes) * (jackknife_shifts**2).sum(axis=0)
    effective_clusters = total**2 / (sizes**2).sum()
    student = stdtrit(max(effective_clusters - 1, 1), 0.975)
    varies = variances > _ROUNDING_VARIANCE
    effective_documents = np.full(len(shares), effective_clusters)
    effective_documents[varies] = (shares * (1 - shares))[varies] / variances[varies] * (_Z / student) ** 2
    return wilson(shares * effective_documents, effective_documents)


def shifts(counts: np.ndarray, history: np.ndarray) -> list[str | None]:
    """Say of each topic whether it is "surging", "fading" or neither (None).

    `counts` is (topics,), for the period in question. `history` is (periods, topics), for earlier ones.
    """
    is_surging = _directions(counts, history) > 0
    # One topic's surge shrinks every other's share, which is no news, so fading is tested without the surges.
    is_fading = _directions(np.where(is_surging, 0, counts), np.where(is_surging, 0, history)) < 0
    trends: list[str | None] = []
    for surging, fading in zip(is_surging, is_fading, strict=True):
        if surging:
            trends.append("surging")
        elif fading:
            trends.append("fading")
        else:
            trends.append(None)
    return trends


def _directions(counts: np.ndarray, history: np.ndarray) -> np.ndarray:
    """For each topic, 1 if its share has risen, -1 if it has fallen, and 0 if the change may be chance or is small.

    The test is an exact binomial one, on counts scaled down by how much more than chance each topic usually varies.
    """
    from scipy.special import betainc

    history = history[history.sum(axis=1) > 0]
    if not counts.any() or not len(history):
        return np.zeros(len(counts), int)
    past_counts = history.sum(axis=0)
    usual_shares = (past_counts + 0.5) / (past_counts.sum() + 1)
    dispersion = _dispersion(history, usual_shares)
    scaled_counts = counts / dispersion
    scaled_past_counts = past_counts / dispersion

    # If nothing has changed, each of a topic's texts falls in this period with this probability.
    probability = counts.sum() / (counts.sum() + past_counts.sum())
    # The incomplete beta function gives the binomial tails, and allows counts that are not whole.
    p_rise = betainc(scaled_counts + 1e-9, scaled_past_counts + 1, probability)
    p_fall = betainc(scaled_past_counts + 1e-9, scaled_counts + 1, 1 - probability)
    # Bonferroni's correction, for two tests of each topic.
    significance = _FALSE_ALARM_RATE / (2 * len(counts))

    expected = usual_shares * counts.sum()
    has_risen = (p_rise < significance) & (counts >= np.maximum(_MIN_SURGE_TEXTS, _MIN_RATIO * expected))
    has_fallen = (p_fall < significance) & (counts * _MIN_RATIO <= expected)
    return np.select([has_risen, has_fallen], [1, -1], 0)


def _dispersion(history: np.ndarray, usual_shares: np.ndarray) -> np.ndarray:
    """Pearson's estimate of each topic's overdispersion against the binomial, and at least 1."""
    expected = np.outer(history.sum(axis=1), usual_shares)
    chi_squared = ((history - expected) ** 2 / (expected * (1 - usual_shares))).sum(axis=0)
    degrees_of_freedom = max(1, len(history) - 1)
    return np.maximum(1, chi_squared / degrees_of_freedom)
