"""How well found boundaries match true ones. A boundary is the index of a unit that starts a segment.

Pk (Beeferman et al. 1999), WindowDiff (Pevzner and Hearst 2002) and boundary similarity (Fournier 2013) give
segeval's values.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

Boundaries = Sequence[int]


def _counts_by_window(n_units: int, true: Boundaries, found: Boundaries) -> tuple[np.ndarray, np.ndarray]:
    """Windows are half a true segment wide. A text no longer than that has none."""
    width = max(2, round(n_units / (2 * (len(true) + 1))))
    before_true, before_found = (np.searchsorted(sorted(cuts), np.arange(n_units), "right") for cuts in (true, found))
    return before_true[width:] - before_true[:-width], before_found[width:] - before_found[:-width]


def pk(n_units: int, true: Boundaries, found: Boundaries) -> float:
    """The share of windows that are cut in one segmentation and whole in the other."""
    a, b = _counts_by_window(n_units, true, found)
    return float(np.mean((a > 0) != (b > 0))) if len(a) else 0.0


def window_diff(n_units: int, true: Boundaries, found: Boundaries) -> float:
    """The share of windows that hold different numbers of boundaries."""
    a, b = _counts_by_window(n_units, true, found)
    return float(np.mean(a != b)) if len(a) else 0.0


def boundary_similarity(true: Boundaries, found: Boundaries) -> float:
    """1 less the mean cost of each boundary: 0 for a match, a half for a miss by one unit, and 1 otherwise."""
    matched = set(true) & set(found)
    unmatched = sorted(
        [(cut, "true") for cut in set(true) - matched] + [(cut, "found") for cut in set(found) - matched]
    )
    near = far = i = 0
    while i < len(unmatched):
        (cut, side), following = unmatched[i], unmatched[i + 1 : i + 2]
        if following and following[0][0] == cut + 1 and following[0][1] != side:
            near, i = near + 1, i + 2
        else:
            far, i = far + 1, i + 1
    total = len(matched) + near + far
    return 1 - (far + near / 2) / total if total else 1.0


def boundary_scores(documents: Sequence[tuple[int, Boundaries, Boundaries]]) -> dict[str, float]:
    """For (units, true, found) of each document: means over documents, and F1 over all their boundaries."""
    hits = sum(len(set(true) & set(found)) for _, true, found in documents)
    listed = sum(len(true) + len(found) for _, true, found in documents)
    return {
        "pk": fmean(pk(*document) for document in documents),
        "window_diff": fmean(window_diff(*document) for document in documents),
        "f1": 2 * hits / listed if listed else 1.0,
        "boundary_similarity": fmean(boundary_similarity(true, found) for _, true, found in documents),
    }
