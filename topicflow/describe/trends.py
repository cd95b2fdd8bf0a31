"""Intervals for shares, and the test of whether a share has really moved."""

import numpy as np

_Z = 1.959964
# The chance of any false alarm among all the topics of one period.
_FALSE_ALARMS = 0.02
_LEAST_RATIO, _FEWEST_TEXTS = 1.5, 5
HISTORY = 8


def wilson(counts: np.ndarray, total: float) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of each share (Wilson 1927)."""
    centre = (counts + _Z**2 / 2) / (total + _Z**2)
    half = _Z / (total + _Z**2) * np.sqrt(np.maximum(counts * (total - counts), 0) / total + _Z**2 / 4)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def shifts(counts: np.ndarray, history: np.ndarray) -> list[str | None]:
    """Whether each topic is surging or fading, given its count now and in earlier periods, (periods, topics)."""
    surging = _moved(counts, history) > 0
    # One topic's surge shrinks every other's share, which is no news.
    fading = (_moved(counts * ~surging, history * ~surging) < 0) & ~surging
    return ["surging" if up else "fading" if down else None for up, down in zip(surging, fading, strict=True)]


def _moved(counts: np.ndarray, history: np.ndarray) -> np.ndarray:
    """1, -1 or 0. An exact binomial test, on counts scaled down by how much more than chance each topic varies."""
    from scipy.special import betainc

    history = history[history.sum(axis=1) > 0]
    if not counts.any() or not len(history):
        return np.zeros(len(counts), int)
    before = history.sum(axis=0)
    usual = (before + 0.5) / (before.sum() + 1)
    expected = np.outer(history.sum(axis=1), usual)
    spread = np.maximum(
        1, ((history - expected) ** 2 / (expected * (1 - usual))).sum(axis=0) / max(1, len(history) - 1)
    )
    now, then, odds = counts / spread, before / spread, counts.sum() / (counts.sum() + before.sum())
    level, due = _FALSE_ALARMS / (2 * len(counts)), usual * counts.sum()
    up = (betainc(now + 1e-9, then + 1, odds) < level) & (counts >= np.maximum(_FEWEST_TEXTS, _LEAST_RATIO * due))
    down = (betainc(then + 1e-9, now + 1, 1 - odds) < level) & (counts * _LEAST_RATIO <= due)
    return up.astype(int) - down
