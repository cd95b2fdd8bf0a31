"""Whether repeated fits find the same topics."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import silhouette_samples

from topicflow.arrays import unit_rows


def matched_topics(runs: np.ndarray) -> tuple[np.ndarray, float]:
    """Group unit vectors of shape (runs, topics, terms), one from each run in a group.

    Returns the groups' centres, and the mean silhouette of the worst group.
    """
    centres, count = runs[0], runs.shape[1]
    for _ in range(3):
        runs = np.array([run[linear_sum_assignment(centres @ run.T, maximize=True)[1]] for run in runs])
        centres = unit_rows(np.median(runs, axis=0) + 1e-3 * runs.mean(axis=0))
    if count == 1:
        return centres, 1.0
    flat = runs.reshape(-1, runs.shape[2]).astype(np.float64)
    angles = np.arccos(np.clip(flat @ flat.T, -1, 1))
    np.fill_diagonal(angles, 0)
    silhouettes = silhouette_samples(angles, np.tile(np.arange(count), len(runs)), metric="precomputed")
    return centres, float(silhouettes.reshape(len(runs), count).mean(axis=0).min())
