"""The kernel method's opinion of each gap, as a probability over all segmentations rather than the best one."""

import numpy as np

from topicflow.segmenters.likeness import padded

_LONGEST = 160
_PENALTIES = np.array([1.2, 1.8, 2.7, 4.0])[:, None]
_SHARPNESS = 3.0


def change_probabilities(centred: np.ndarray) -> list[np.ndarray]:
    """For each of several penalties per cut: the probability that each unit starts a segment, and its log-odds.

    `centred` is (documents, units, dimension), and each result (documents, units).
    """
    gains = _segment_gains(centred) / np.maximum(np.vecdot(centred, centred).mean(axis=1), 1e-6)[:, None, None]
    # Indexed by a segment's end, then by its start, for the forward pass; the backward pass mirrors it.
    forward = _log_totals(_by_end(gains))
    backward = _log_totals(gains[:, ::-1, ::-1])[..., ::-1]
    log_probability = np.minimum(forward + backward - forward[..., -1:], 0)[..., :-1]
    return [*(3 * np.exp(log_probability)), *(np.maximum(log_probability, -12) / 4 + 1)]


def _segment_gains(centred: np.ndarray) -> np.ndarray:
    """`[document, start, length - 1]`: the scatter that a segment's own mean removes."""
    n, blocks = centred.shape[1], []
    lengths = np.arange(1, min(_LONGEST, n) + 1)
    for start in range(0, n, 256):
        sums = np.cumsum(padded(centred[:, start : start + 256 + len(lengths)], 1, 0), axis=1)
        firsts = np.arange(min(256, n - start))[:, None]
        norms, products = np.vecdot(sums, sums), sums[:, : len(firsts)] @ sums.mT
        ends = np.minimum(firsts + lengths, sums.shape[1] - 1)
        blocks.append((norms[:, firsts] + norms[:, ends] - 2 * products[:, firsts, ends]) / lengths)
    return np.concatenate(blocks, axis=1)


def _by_end(gains: np.ndarray) -> np.ndarray:
    _, n, longest = gains.shape
    lengths = np.arange(longest, 0, -1)
    return gains[:, np.maximum(np.arange(1, n + 1)[:, None] - lengths, 0), lengths - 1]


def _log_totals(gains_by_end: np.ndarray) -> np.ndarray:
    """The log of the summed weight of all segmentations of each prefix, for each penalty and document."""
    n_documents, n, longest = gains_by_end.shape
    totals = np.full((len(_PENALTIES), n_documents, longest + n), -np.inf)
    totals[..., longest - 1] = 0
    for end, gains in enumerate(_SHARPNESS * gains_by_end.swapaxes(0, 1)):
        options = totals[..., end : end + longest] + gains
        top = options.max(axis=-1)
        totals[..., longest + end] = (
            top + np.log(np.exp(options - top[..., None]).sum(axis=-1)) - _SHARPNESS * _PENALTIES
        )
    return totals[..., longest - 1 :]
