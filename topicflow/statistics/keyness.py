"""Which terms one group of texts uses more than another."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

# Added to both counts of a term, so that one which only one side uses has a finite ratio.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class Keyness:
    """The base-2 log of the ratio of each term's rates on two sides, and the one-sided p-value of so high a ratio."""

    log_ratio: np.ndarray
    p: np.ndarray


def keyness(counts: np.ndarray, other_counts: np.ndarray, effects: np.ndarray | float = 1) -> Keyness:
    """Compare two sides' counts, each of shape (terms,) and not all zero, by an exact binomial test.

    A rate is a term's part of its side's total, so that a side which writes at greater length is not ahead in all.
    The test divides each term's counts by its design effect (Rao and Scott 1981).
    """
    from scipy.special import betainc

    total = counts.sum()
    other_total = other_counts.sum()
    rates = (counts + _SMOOTHING) / total
    other_rates = (other_counts + _SMOOTHING) / other_total
    # The binomial distribution's upper tail, in the form that also takes fractions.
    tail = betainc(counts / effects, other_counts / effects + 1, total / (total + other_total))
    return Keyness(np.log2(rates / other_rates), np.where(counts > 0, tail, 1))


def design_effects(counts: sparse.csr_matrix, other_counts: sparse.csr_matrix) -> np.ndarray:
    """Return how many times the binomial variance each term has between clusters, and at least 1.

    Both sides' counts are of shape (clusters, terms).
    """
    totals = np.asarray((counts + other_counts).sum(axis=0)).ravel()
    side = counts.sum() / totals.sum()
    rates = totals / totals.sum()
    leads = (1 - side) * counts - side * other_counts
    sizes = np.asarray(leads.sum(axis=1)).ravel()
    # The sum over clusters of (lead - rate * size) ** 2, multiplied out so that nothing dense is made.
    variances = (
        np.asarray(leads.power(2).sum(axis=0)).ravel() - 2 * rates * (sizes @ leads) + rates**2 * (sizes @ sizes)
    )
    return np.maximum(variances / (totals * side * (1 - side)), 1)
