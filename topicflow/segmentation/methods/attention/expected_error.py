"""Minimum Bayes risk decoding: the segmentation with the least expected error, so that an unsure model cuts less.

The error is Pk, which slides a window half a segment wide over the document, and counts the windows wrongly said to
hold a boundary or to hold none. A segment says that the windows inside it hold none. Its cost is what that is
expected to add to the count, less a reward for starting on a likely gap.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from topicflow.segmentation.methods.decoding import SegmentCost, best_cuts
from topicflow.segmentation.methods.protocol import Cuts, Limits

# The network gives the probability of a boundary within each of these numbers of gaps, since Pk's window depends on
# the document. Width 1 is the gap itself. Trained weights have one output for each.
WINDOW_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)

# Probabilities stay this far from 0 and 1, so that multiplying their odds always moves them.
_PROBABILITY_MARGIN = 1e-6

# The odds are multiplied by the granularity to this power. It sets how strongly that setting acts.
_GRANULARITY_EXPONENT = 1.5

# Each gap starts with at least this probability, so that a heading can lift one that the network rules out.
_MIN_GAP_PROBABILITY = 1e-3

# Pk's window is never narrower than this.
_MIN_PK_WINDOW = 2.0

# Widths near Pk's window are blended by a Gaussian in log width. Higher leans more on the nearest one.
_WIDTH_SHARPNESS = 8

# A width with under this share of the best one's weight is left out, to save time.
_MIN_RELATIVE_WEIGHT = 0.05

# What an exact hit is worth beside a whole segment's windows. It trades Pk against boundary F1.
_HIT_WEIGHT = 1.5

# The probability at which an exact hit pays, where segments are shortest.
_HIT_THRESHOLD = 0.5

# A little of the log-probability ranks gaps that are all unlikely, for when a limit forces a cut.
_TIE_BREAK_WEIGHT = 0.005

# Keeps that logarithm finite.
_TIE_BREAK_FLOOR = 1e-9

# A cut inside a paragraph, or under a heading, costs this much for each unit of log-odds against it.
_LAYOUT_WEIGHT = 0.1

# A confidence speaks of a change at or near the cut, so its window has at least one gap on each side.
_MIN_CONFIDENCE_WINDOW = 3


@dataclass(frozen=True)
class Thresholds:
    """How sure the decoder must be to cut. Trained weights depend on the values below.

    Attributes:
        window: A window is better cut than whole above this probability. Lower gives more cuts.
        hit_decay: The probability at which an exact hit pays falls by this power of the segment length, as a
            boundary's probability is spread over more gaps.

    """

    window: float
    hit_decay: float


# For a transformer alone, as training from scratch gives it.
TRANSFORMER_THRESHOLDS = Thresholds(window=0.49, hit_decay=0.6)

# For an ensemble, which puts more of a boundary's probability on one gap. Chosen on left-out kinds of text.
ENSEMBLE_THRESHOLDS = Thresholds(window=0.42, hit_decay=0.4)


@dataclass(frozen=True)
class GapOdds:
    """The decoder's input for one document. Other evidence, such as a picture's, can multiply `factors`.

    Attributes:
        log_odds: At [i, w], those of a boundary among the `WINDOW_WIDTHS[w]` gaps centred on the one before unit i.
        factors: What multiplies the odds at each gap itself, of shape (units,). Below 1, it also repels a forced cut.
        thresholds: The ones that suit the source of `log_odds`.

    """

    log_odds: np.ndarray
    factors: np.ndarray
    thresholds: Thresholds


@dataclass(frozen=True)
class _WindowCosts:
    """The expected cost of leaving windows of one width uncut.

    `cumulative[i]`, of shape (units + 1,), sums it over the windows whose first gap comes before unit i + 1.
    """

    width: int
    cumulative: np.ndarray


def decode(odds: GapOdds, tokens: np.ndarray, limits: Limits) -> Cuts:
    """Choose the cuts with the least expected error, within the limits. `tokens` has shape (units,)."""
    probabilities = np.clip(expit(odds.log_odds.astype(np.float64)), _PROBABILITY_MARGIN, 1 - _PROBABILITY_MARGIN)
    probabilities = _multiply_odds(probabilities, limits.granularity**_GRANULARITY_EXPONENT)
    gap_probabilities = _multiply_odds(np.maximum(probabilities[:, 0], _MIN_GAP_PROBABILITY), odds.factors)
    gap_probabilities[0] = 0

    expected_segments = limits.segments or gap_probabilities.sum() + 1
    pk_window = max(_MIN_PK_WINDOW, len(probabilities) / (2 * expected_segments))
    window_costs = _window_costs(probabilities, gap_probabilities, pk_window, odds.thresholds.window)
    rewards = _start_rewards(gap_probabilities, odds, pk_window)
    cost = _segment_cost(window_costs, rewards, pk_window, avoid_short=bool(limits.segments))
    boundaries = best_cuts(cost, tokens, 0.0, limits)

    confidence_window = max(_MIN_CONFIDENCE_WINDOW, pk_window)
    nearest_width = int(np.argmin(np.abs(np.array(WINDOW_WIDTHS) - confidence_window)))
    confidences = np.maximum(probabilities[boundaries, nearest_width], gap_probabilities[boundaries])
    return Cuts(boundaries, confidences.tolist())


def _multiply_odds(probabilities: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Return the probabilities whose odds are `factor` times those of the given ones."""
    return probabilities * factor / (1 + probabilities * (factor - 1))


def _window_costs(
    probabilities: np.ndarray, gap_probabilities: np.ndarray, pk_window: float, threshold: float
) -> list[_WindowCosts]:
    """Work out the cost of leaving each window uncut, for the widths nearest to Pk's window."""
    n_units = len(probabilities)
    log_ratios = np.log(np.array(WINDOW_WIDTHS) / min(pk_window, WINDOW_WIDTHS[-1]))
    weights = np.exp(-_WIDTH_SHARPNESS * log_ratios**2)
    window_costs = []
    for column in np.flatnonzero(weights > _MIN_RELATIVE_WEIGHT * weights.max()):
        width = WINDOW_WIDTHS[column]
        # The factors may have made one gap likelier than the network thought its whole window.
        by_centre = np.maximum(probabilities[:, column], maximum_filter1d(gap_probabilities, width))
        by_first_gap = np.pad(by_centre[1 + width // 2 :], (0, n_units))[:n_units]
        excess = np.concatenate([[0], np.cumsum(by_first_gap - threshold)])
        # Uncut, a window is wrong with probability p, and cut with 1 - p. The difference is twice p's excess over 1/2.
        cumulative = excess * 2 * weights[column] / weights.sum() / pk_window
        window_costs.append(_WindowCosts(width, cumulative))
    return window_costs


def _start_rewards(gap_probabilities: np.ndarray, odds: GapOdds, pk_window: float) -> np.ndarray:
    """Return the reward for starting a segment exactly at each unit, of shape (units,)."""
    threshold = _HIT_THRESHOLD * (_MIN_PK_WINDOW / pk_window) ** odds.thresholds.hit_decay
    rewards = _HIT_WEIGHT * (gap_probabilities - threshold)
    rewards += _TIE_BREAK_WEIGHT * np.log(gap_probabilities + _TIE_BREAK_FLOOR)
    rewards += _LAYOUT_WEIGHT * np.log(np.minimum(odds.factors, 1))
    rewards[0] = 0
    return rewards


def _segment_cost(
    window_costs: list[_WindowCosts], rewards: np.ndarray, pk_window: float, *, avoid_short: bool
) -> SegmentCost:
    """Build the cost function that the search minimises: a segment's uncut windows, less its start's reward."""

    def cost(first: int, end: int) -> np.ndarray:
        costs = -rewards[first:end]
        if avoid_short:
            # A very short segment spans few windows, so a cut that must be made would go to the document's edge.
            lengths = np.arange(end - first, 0, -1)
            costs += np.maximum(0, 1 - lengths / pk_window)
        for windows in window_costs:
            # Segments that start here or later are too short to hold a window.
            too_late = max(first, end - windows.width)
            costs[: too_late - first] += windows.cumulative[too_late] - windows.cumulative[first:too_late]
        return costs

    return cost
