"""Which topics of a new fit are the topics of an old one, judged by where each puts the same texts."""

import numpy as np
from scipy.optimize import linear_sum_assignment

_SAME_TOPIC = 0.45


def overlaps(old: np.ndarray, new: np.ndarray, n_old: int, n_new: int) -> np.ndarray:
    """Counts of shape (old topics, new topics). A label of -1 is in no topic."""
    both = (old >= 0) & (new >= 0)
    return np.bincount(old[both] * n_new + new[both], minlength=n_old * n_new).reshape(n_old, n_new)


def match(shared: np.ndarray, old_sizes: np.ndarray, new_sizes: np.ndarray, favoured: np.ndarray) -> dict[int, int]:
    """New topic -> old topic, one to one, by the largest total Dice overlap. `favoured` old topics choose first."""
    dice = 2 * shared / np.maximum(old_sizes[:, None] + new_sizes, 1)
    worth = (dice >= _SAME_TOPIC) * (dice + favoured[:, None])
    olds, news = linear_sum_assignment(worth, maximize=True)
    return {int(new): int(old) for old, new in zip(olds, news, strict=True) if worth[old, new] > 0}


def majority(shared: np.ndarray, size: float) -> int | None:
    """The position that holds at least half of `size` texts, if one does."""
    return int(shared.argmax()) if shared.any() and 2 * shared.max() >= size else None
