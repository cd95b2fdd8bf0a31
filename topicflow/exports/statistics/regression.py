"""Least squares for many responses at once, and means, with cluster-robust (jackknife) intervals."""

from dataclasses import dataclass

import numpy as np

from topicflow.errors import InputError
from topicflow.support.arrays import membership

# The upper quantile of a two-sided 95% interval.
_UPPER_QUANTILE = 0.975

# Anything smaller, among numbers of about 1, is rounding error.
_TINY = 1e-8


@dataclass(frozen=True)
class Coefficients:
    """Estimates, with their 95% intervals and two-sided p-values. Each is of shape (coefficients, responses).

    All but the estimate are NaN for a coefficient that rests on a single cluster, or a response that never varies.
    """

    estimate: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


@dataclass(frozen=True)
class Mean:
    """A mean and its 95% interval. Any of them is None where there are too few values for it."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def regress(responses: np.ndarray, design: np.ndarray, clusters: np.ndarray | None = None) -> Coefficients:
    """Regress each column of `responses` on a `design` of full rank, and return all but the first coefficient.

    `clusters` numbers each row's cluster from 0; by default each row is its own. The standard error is the
    leave-one-cluster-out jackknife's (CR3, or HC3 for single rows), or the classical one where that is larger: a small
    group in which a topic never occurs has no variance of its own, and would otherwise always be significant.
    """
    from scipy.special import stdtr, stdtrit

    n_rows, n_columns = design.shape
    if n_rows <= n_columns:
        raise InputError(f"{n_rows} documents are too few for {n_columns} coefficients. Leave some terms out.")
    if clusters is None:
        clusters = np.arange(n_rows)

    # Standardised, so that a column of timestamps beside one of 0 and 1 loses no precision.
    scales = design[:, 1:].std(axis=0)
    design = np.column_stack([design[:, 0], (design[:, 1:] - design[:, 1:].mean(axis=0)) / scales])
    orthonormal, triangular = np.linalg.qr(design)
    to_coefficients = np.linalg.inv(triangular).T
    row_weights = orthonormal @ to_coefficients
    estimates = row_weights.T @ responses
    residuals = responses - design @ estimates
    residual_degrees = n_rows - n_columns

    classical = np.outer((row_weights**2).sum(axis=0), (residuals**2).sum(axis=0) / residual_degrees)
    sum_by_cluster = membership(clusters, clusters.max() + 1)
    influences = _jackknife_influences(orthonormal, to_coefficients, clusters)
    jackknife = [((sum_by_cluster @ (column[:, None] * residuals)) ** 2).sum(axis=0) for column in influences.T]
    errors = np.sqrt(np.maximum(jackknife, classical))
    errors[:, np.ptp(responses, axis=0) < _TINY] = np.nan
    # A perfect fit has no error, but must still give a number.
    errors = np.maximum(errors, np.finfo(float).eps)

    degrees = _degrees_of_freedom(sum_by_cluster @ row_weights**2, residual_degrees)[1:, None]
    estimates = estimates[1:] / scales[:, None]
    errors = errors[1:] / scales[:, None]
    margins = stdtrit(degrees, _UPPER_QUANTILE) * errors
    p = 2 * stdtr(degrees, -np.abs(estimates / errors))
    return Coefficients(estimates, errors, estimates - margins, estimates + margins, p)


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
    margin = float(stdtrit(max(effective_clusters - 1, 1), _UPPER_QUANTILE) * error)
    return Mean(mean, mean - margin, mean + margin)


def adjusted(p: np.ndarray) -> np.ndarray:
    """Adjust p-values of any shape for their number, by Benjamini and Hochberg's false discovery rate. NaN stays."""
    # scipy.stats has this, but is slow to import, and the report needs it for every version.
    n_tests = np.count_nonzero(~np.isnan(p))
    largest_first = np.argsort(p, axis=None)[:n_tests][::-1]
    result = np.full(p.size, np.nan)
    result[largest_first] = np.minimum.accumulate(p.ravel()[largest_first] * n_tests / np.arange(n_tests, 0, -1))
    return result.reshape(p.shape)


def _jackknife_influences(orthonormal: np.ndarray, to_coefficients: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return weights, of the design's shape, for a cluster's residuals. Their sum is what it adds to a coefficient.

    `orthonormal` is Q of the design's QR decomposition, and `to_coefficients` the transposed inverse of R. A
    coefficient that cannot be estimated without some one cluster has NaN. The weights serve every response, where
    statsmodels' `cluster-crv3` fits again for each response and cluster.
    """
    # Scaled so that a direction's part in each coefficient can be compared with one threshold.
    unit_coefficients = to_coefficients / np.linalg.norm(to_coefficients, axis=0)
    sizes = np.bincount(clusters)
    influences = np.zeros_like(orthonormal)

    # A cluster of one row has a closed form, unless that row alone decides a coefficient.
    slack = 1 - (orthonormal**2).sum(axis=1)
    is_simple = (sizes[clusters] == 1) & (slack > _TINY)
    influences[is_simple] = (orthonormal[is_simple] / slack[is_simple, None]) @ to_coefficients

    rows_by_cluster = np.argsort(clusters, kind="stable")
    ends = np.cumsum(sizes)
    rests_on_one = np.zeros(orthonormal.shape[1], bool)
    for cluster in np.unique(clusters[~is_simple]):
        rows = rows_by_cluster[ends[cluster] - sizes[cluster] : ends[cluster]]
        left, singular_values, directions = np.linalg.svd(orthonormal[rows], full_matrices=False)
        slacks = 1 - singular_values**2
        is_lost = slacks < _TINY
        rests_on_one |= ((directions[is_lost] @ unit_coefficients) ** 2 > _TINY).any(axis=0)
        gains = singular_values / np.where(is_lost, np.inf, slacks)
        influences[rows] = (left * gains) @ directions @ to_coefficients
    influences[:, rests_on_one] = np.nan
    return influences


def _degrees_of_freedom(weights: np.ndarray, most: float) -> np.ndarray:
    """Return one less than the effective number of clusters behind each coefficient.

    `weights` is (clusters, coefficients): each cluster's part in a coefficient's variance. Five documents against a
    thousand then have about four degrees of freedom, as in Welch's test.
    """
    effective_clusters = weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)
    return np.clip(effective_clusters - 1, 1, most)
