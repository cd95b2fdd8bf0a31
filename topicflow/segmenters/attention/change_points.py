"""The kernel method's opinion of each gap, as a probability over all segmentations rather than the best one."""

import numpy as np

_LONGEST = 160
_PENALTIES = np.array([1.2, 1.8, 2.7, 4.0])[:, None]
_SHARPNESS = 3.0


def change_probabilities(centred: np.ndarray) -> list[np.ndarray]:
    """For each of several penalties per cut: the probability that each unit starts a segment, and its log-odds."""
    n = len(centred)
    gains = _segment_gains(centred) / max(float(np.mean(np.sum(centred**2, axis=1))), 1e-6)
    # Indexed by a segment's end, then by its start, for the forward pass; the backward pass mirrors it.
    forward = _log_totals(_by_end(gains))
    backward = _log_totals(gains[::-1, ::-1])[:, ::-1]
    log_probability = np.minimum(forward + backward - forward[:, -1:], 0)[:, :n]
    return [*(3 * np.exp(log_probability)), *(np.maximum(log_probability, -12) / 4 + 1)]


def _segment_gains(centred: np.ndarray) -> np.ndarray:
    """`[start, length - 1]`: the scatter that a segment's own mean removes."""
    n, longest = len(centred), min(_LONGEST, len(centred))
    blocks = []
    for start in range(0, n, 256):
        part = np.pad(centred[start : start + 256 + longest], ((1, max(0, start + 256 + longest - n)), (0, 0)))
        count = min(256, n - start)
        sums = np.cumsum(part[: count + longest], axis=0)
        norms, products = np.einsum("ij,ij->i", sums, sums), sums[:count] @ sums.T
        ends = np.arange(count)[:, None] + np.arange(1, longest + 1)
        squares = norms[:count, None] + norms[ends] - 2 * np.take_along_axis(products, ends, axis=1)
        blocks.append(squares / np.arange(1, longest + 1))
    return np.vstack(blocks)


def _by_end(gains: np.ndarray) -> np.ndarray:
    n, longest = gains.shape
    lengths = np.arange(longest, 0, -1)
    return gains[np.maximum(np.arange(1, n + 1)[:, None] - lengths, 0), lengths - 1]


def _log_totals(gains_by_end: np.ndarray) -> np.ndarray:
    """The log of the summed weight of all segmentations of each prefix."""
    n, longest = gains_by_end.shape
    totals = np.full((len(_PENALTIES), longest + n), -np.inf)
    totals[:, longest - 1] = 0
    cost = _SHARPNESS * _PENALTIES[:, 0]
    for end, gains in enumerate(_SHARPNESS * gains_by_end):
        options = totals[:, end : end + longest] + gains
        top = options.max(axis=1)
        totals[:, longest + end] = top + np.log(np.exp(options - top[:, None]).sum(axis=1)) - cost
    return totals[:, longest - 1 :]
