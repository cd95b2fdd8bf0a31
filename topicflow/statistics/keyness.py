"""Which terms one group of texts uses more than another."""

from dataclasses import dataclass

import numpy as np

# Added to both counts of a term, so that one which only one side uses has a finite ratio.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class Keyness:
    """The base-2 log of the ratio of each term's rates on two sides, and the one-sided p-value of so high a ratio."""

    log_ratio: np.ndarray
    p: np.ndarray


def keyness(counts: np.ndarray, other_counts: np.ndarray) -> Keyness:
    """Compare two sides' counts, each of shape (terms,) and not all zero, by an exact binomial test.

    A rate is a term's part of its side's total, so that a side which writes at greater length is not ahead in all.
    """
    from scipy.special import bdtrc

    total = counts.sum()
    other_total = other_counts.sum()
    rates = (counts + _SMOOTHING) / total
    other_rates = (other_counts + _SMOOTHING) / other_total
    p = bdtrc(counts - 1, counts + other_counts, total / (total + other_total))
    return Keyness(np.log2(rates / other_rates), p)
