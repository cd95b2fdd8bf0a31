"""The mean of a number, with its interval."""

from dataclasses import dataclass

import numpy as np

from topicflow.statistics.regression import UPPER_QUANTILE


@dataclass(frozen=True)
class Mean:
    """A mean and its 95% interval. Any of them is None where there are too few values for it."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def mean_with_interval(values: np.ndarray, clusters: np.ndarray | None = None) -> Mean:
    """Return the mean with Student's interval, or with the jackknife's over `clusters`, which label the values."""
    from scipy.special import stdtrit

    if not len(values):
        return Mean()
    mean = float(values.mean())
    codes = np.arange(len(values)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        return Mean(mean)
    # How far the mean moves when each cluster is left out. For single values this gives the usual standard error.
    shifts = np.bincount(codes, values - mean) / (len(values) - sizes)
    error = np.sqrt((len(sizes) - 1) / len(sizes) * (shifts**2).sum())
    effective_clusters = len(values) ** 2 / (sizes**2).sum()
    margin = float(stdtrit(max(effective_clusters - 1, 1), UPPER_QUANTILE) * error)
    return Mean(mean, mean - margin, mean + margin)
