"""Matching a new fit's topics to an old one's, by the Dice coefficient of their texts and the Hungarian method."""

import numpy as np
from scipy.optimize import linear_sum_assignment

# Two topics are the same from this Dice coefficient up, which is when they share nearly half of their texts.
_MIN_DICE = 0.45
# No Dice coefficient is above 1, so with this bonus a favoured topic beats any other that wants the same match.
_FAVOURED_BONUS = 1.0


def overlaps(old: np.ndarray, new: np.ndarray, n_old: int, n_new: int) -> np.ndarray:
    """Count the texts that each old topic shares with each new one, in an array of shape (n_old, n_new).

    `old` and `new` give each text's topic in the two fits. A label of -1 is in no topic.
    """
    in_both = (old >= 0) & (new >= 0)
    cells = old[in_both] * n_new + new[in_both]
    return np.bincount(cells, minlength=n_old * n_new).reshape(n_old, n_new)


def match(shared: np.ndarray, old_sizes: np.ndarray, new_sizes: np.ndarray, favoured: np.ndarray) -> dict[int, int]:
    """Pair new topics with old ones, one to one, for the largest total Dice coefficient. Returns {new: old}.

    `shared` is (old topics, new topics), as `overlaps` gives it. `favoured` marks the old topics that choose first.
    A topic that overlaps no other enough is left out.
    """
    dice = 2 * shared / np.maximum(old_sizes[:, None] + new_sizes, 1)
    bonus = np.where(favoured, _FAVOURED_BONUS, 0)
    scores = np.where(dice >= _MIN_DICE, dice + bonus[:, None], 0)
    old_topics, new_topics = linear_sum_assignment(scores, maximize=True)
    return {int(new): int(old) for old, new in zip(old_topics, new_topics, strict=True) if scores[old, new] > 0}


def majority(shared: np.ndarray, size: float) -> int | None:
    """The index of the count in `shared` that is at least half of `size`, or None if there is none."""
    if shared.any() and 2 * shared.max() >= size:
        return int(shared.argmax())
    return None
