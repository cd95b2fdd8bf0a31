"""How well predicted boundaries match true ones. A boundary is the index of a unit that starts a segment.

Pk (Beeferman et al. 1999), WindowDiff (Pevzner and Hearst 2002) and boundary similarity (Fournier 2013) give
segeval's values.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

Boundaries = Sequence[int]


def pk(n_units: int, true: Boundaries, predicted: Boundaries) -> float:
    """The share of windows that are cut in one segmentation and whole in the other. Lower is better."""
    width = _window_width(n_units, true)
    if n_units <= width:
        return 0.0
    is_cut_in_true = _boundaries_per_window(n_units, true, width) > 0
    is_cut_in_predicted = _boundaries_per_window(n_units, predicted, width) > 0
    return float(np.mean(is_cut_in_true != is_cut_in_predicted))


def window_diff(n_units: int, true: Boundaries, predicted: Boundaries) -> float:
    """The share of windows in which the two segmentations have different numbers of boundaries. Lower is better."""
    width = _window_width(n_units, true)
    if n_units <= width:
        return 0.0
    true_counts = _boundaries_per_window(n_units, true, width)
    predicted_counts = _boundaries_per_window(n_units, predicted, width)
    return float(np.mean(true_counts != predicted_counts))


def boundary_similarity(true: Boundaries, predicted: Boundaries) -> float:
    """One minus the mean cost of a boundary: 0 for a match, a half for a miss by one unit, and 1 otherwise."""
    matched = set(true) & set(predicted)
    only_true = set(true) - matched
    only_predicted = set(predicted) - matched
    near_misses = _count_near_misses(only_true, only_predicted)
    full_misses = len(only_true) + len(only_predicted) - 2 * near_misses
    total = len(matched) + near_misses + full_misses
    if total == 0:
        return 1.0
    return 1 - (full_misses + near_misses / 2) / total


def boundary_scores(documents: Sequence[tuple[int, Boundaries, Boundaries]]) -> dict[str, float]:
    """Pk, WindowDiff, F1 and boundary similarity of a corpus.

    Each document is its number of units, its true boundaries and its predicted ones. F1 is over all the boundaries
    together, and the others are means over documents.
    """
    n_matches = sum(len(set(true) & set(predicted)) for _, true, predicted in documents)
    n_boundaries = sum(len(true) + len(predicted) for _, true, predicted in documents)
    return {
        "pk": fmean(pk(*document) for document in documents),
        "window_diff": fmean(window_diff(*document) for document in documents),
        "f1": 2 * n_matches / n_boundaries if n_boundaries else 1.0,
        "boundary_similarity": fmean(boundary_similarity(true, predicted) for _, true, predicted in documents),
    }


def _window_width(n_units: int, true: Boundaries) -> int:
    """Half the mean length of a true segment, and at least 2."""
    n_segments = len(true) + 1
    return max(2, round(n_units / (2 * n_segments)))


def _boundaries_per_window(n_units: int, boundaries: Boundaries, width: int) -> np.ndarray:
    """The number of boundaries in each position of a sliding window, of shape (n_units - width,)."""
    segment_of_unit = np.searchsorted(sorted(boundaries), np.arange(n_units), "right")
    return segment_of_unit[width:] - segment_of_unit[:-width]


def _count_near_misses(only_true: set[int], only_predicted: set[int]) -> int:
    """Count the pairs of a true and a predicted boundary one unit apart, using each boundary once, from the left."""
    paired: set[int] = set()
    for boundary in sorted(only_true | only_predicted):
        other_side = only_predicted if boundary in only_true else only_true
        if boundary not in paired and boundary + 1 in other_side:
            paired.update([boundary, boundary + 1])
    return len(paired) // 2
