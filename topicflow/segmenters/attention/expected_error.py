"""From probabilities to cuts: the segmentation with the least expected error, so that an unsure model cuts less."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from topicflow.segmenters.decoding import best_cuts
from topicflow.segmenters.protocol import Cuts, Limits

# Beside each gap's own probability, the network says whether any of this many gaps around it is a boundary.
WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
# What an exact hit is worth beside a whole segment's windows, and the probability at which it pays. That falls as
# segments lengthen, because the probability of a boundary is then spread over more gaps.
_HIT_WEIGHT, _HIT_THRESHOLD = 1.5, 0.5
_DECAY = 0.6
_WINDOW_THRESHOLD = 0.49
# A cut inside a paragraph, or under a heading, costs this much for each unit of its log-odds.
_LAYOUT_WEIGHT = 0.1


def with_odds(probabilities: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    return probabilities * factor / (1 + probabilities * (factor - 1))


def decode(
    probabilities: np.ndarray,
    widths: tuple[int, ...],
    tokens: np.ndarray,
    limits: Limits,
    layout: float | np.ndarray = 1.0,
) -> Cuts:
    """`probabilities[i, w]` is that of a boundary among the `widths[w]` gaps centred on the one before unit i.

    Pk counts the windows, half a segment wide, that are wrongly called whole or cut. A segment's cost is what
    calling its windows whole is expected to add to that count, less a reward for starting on a likely gap.
    `layout` multiplies each gap's odds.
    """
    n = len(probabilities)
    probabilities = with_odds(np.clip(probabilities.astype(np.float64), 1e-6, 1 - 1e-6), limits.granularity**1.5)
    exact = with_odds(np.maximum(probabilities[:, 0], 1e-3), layout) * (np.arange(n) > 0)
    half_segment = max(2.0, n / (2 * (limits.segments or exact.sum() + 1)))
    weights = np.exp(-8 * np.log(np.array(widths) / min(half_segment, widths[-1])) ** 2)
    inner = []
    for column in np.flatnonzero(weights > 0.05 * weights.max()):
        width = widths[column]
        any_cut = np.maximum(probabilities[:, column], maximum_filter1d(exact, width))
        # `totals[i]` sums the windows whose first gap comes before unit i + 1.
        by_first_gap = np.pad(any_cut[1 + width // 2 :], (0, n))[:n] - _WINDOW_THRESHOLD
        totals = np.concatenate([[0], np.cumsum(by_first_gap)]) * 2 * weights[column] / weights.sum() / half_segment
        inner.append((width, totals))
    # The logarithm ranks gaps that are all unlikely, for when a limit forces a cut.
    reward = _HIT_WEIGHT * (exact - _HIT_THRESHOLD * (2 / half_segment) ** _DECAY) + 0.005 * np.log(exact + 1e-9)
    reward += _LAYOUT_WEIGHT * np.log(np.minimum(layout, 1))
    reward[0] = 0

    def cost(first: int, end: int) -> np.ndarray:
        total = -reward[first:end]
        if limits.segments:
            # A stub spans few windows, so without this a cut that must be made would go to the document's edge.
            total += np.maximum(0, 1 - np.arange(end - first, 0, -1) / half_segment)
        for width, totals in inner:
            last = max(first, end - width)
            total[: last - first] += totals[last] - totals[first:last]
        return total

    boundaries = best_cuts(cost, tokens, 0.0, limits)
    near = probabilities[:, int(np.argmin(np.abs(np.array(widths) - max(3, half_segment))))]
    return Cuts(boundaries, [float(max(near[cut], exact[cut])) for cut in boundaries])
