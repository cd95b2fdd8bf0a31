"""Outlying groups: small subjects that k-means, which favours clusters of even size, has put inside others.

Two groups are *apart* if their rows are much less similar to each other than to those of their own group. A tight
corner of a cluster is not apart from it: its rows are as similar to the rest as any others are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from topicflow.support.arrays import membership

# Groups are apart if the similarity between them is under this share of that within the looser one.
_MAX_OVERLAP = 0.4
# Fewer rows than this are not a subject.
_MIN_ROWS = 5
# Nor is a smaller share of the corpus than this, or every large corpus would have a tail of tiny topics.
_MIN_SHARE = 0.004
# Only this many of a cluster's rows are searched, the least typical ones, which bounds the time.
_SEARCHED_ROWS = 600
# Similarities are measured from this quantile of all pairs, since some encoders put them all above 0.7.
_BASELINE_QUANTILE = 0.1
# The rows whose pairs give that quantile.
_BASELINE_ROWS = 500


@dataclass(frozen=True)
class _Groups:
    """Groups of unit vectors, as their sums, of shape (groups, dimensions), and their sizes."""

    sums: np.ndarray
    sizes: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.sizes[:, None]

    @property
    def cohesion(self) -> np.ndarray:
        """The mean similarity between two rows of each group; 0 for a single row."""
        between_distinct_rows = (self.sums**2).sum(axis=1) - self.sizes
        return between_distinct_rows / np.maximum(self.sizes * (self.sizes - 1), 1)


def separate_outlying(vectors: np.ndarray, labels: np.ndarray, *, keep_count: bool) -> np.ndarray:
    """Give each group that is apart from the rest of its cluster a cluster of its own, and return the new labels.

    `vectors` are uncentred unit vectors of shape (rows, dimensions). With `keep_count`, the two most similar clusters
    are merged to make room, unless they are apart too.
    """
    sample = vectors[:_BASELINE_ROWS]
    baseline = float(np.quantile(sample @ sample.T, _BASELINE_QUANTILE))
    min_size = max(_MIN_ROWS, round(_MIN_SHARE * len(vectors)))
    n_clusters = labels.max() + 1

    labels = labels.copy()
    unsearched = list(range(n_clusters))
    while unsearched:
        cluster = unsearched.pop()
        members = np.flatnonzero(labels == cluster)
        group = members[_outlying_group(vectors[members], baseline, min_size)]
        if len(group):
            labels[group] = labels.max() + 1
            unsearched += [cluster, labels.max()]

    while keep_count and labels.max() + 1 > n_clusters:
        labels = _merge_most_similar(vectors, labels, baseline)
    return labels


def _outlying_group(vectors: np.ndarray, baseline: float, min_size: int) -> np.ndarray:
    """Return the rows of the group that is furthest apart from the other vectors, or no rows if none is apart."""
    no_rows = np.arange(0)
    if len(vectors) < 2 * min_size:
        return no_rows
    total = vectors.sum(axis=0, dtype=np.float64)
    searched = np.argsort(vectors @ total, kind="stable")[:_SEARCHED_ROWS]
    in_branch = _branches(vectors[searched])
    sizes = in_branch.sum(axis=1)
    in_branch = in_branch[(sizes >= min_size) & (sizes <= len(vectors) / 2)]
    if not len(in_branch):
        return no_rows

    groups = _Groups(in_branch.astype(np.float32) @ vectors[searched], in_branch.sum(axis=1))
    rests = _Groups(total - groups.sums, len(vectors) - groups.sizes)
    between = (groups.means * rests.means).sum(axis=1)
    overlaps = _overlap(between, np.minimum(groups.cohesion, rests.cohesion), baseline)
    if overlaps.min() >= _MAX_OVERLAP:
        return no_rows
    # Part of a subject is apart too, so the largest group is taken.
    apart = np.flatnonzero(overlaps < _MAX_OVERLAP)
    return searched[in_branch[apart[groups.sizes[apart].argmax()]]]


def _branches(vectors: np.ndarray) -> np.ndarray:
    """Cluster unit vectors by average linkage, and return which rows each branch holds, of shape (branches, rows)."""
    distances = squareform(np.maximum(1 - vectors @ vectors.T, 0), checks=False)
    holds = list(np.eye(len(vectors), dtype=bool))
    for left, right, _, _ in linkage(distances, "average").astype(int):
        holds.append(holds[left] | holds[right])
    return np.array(holds[len(vectors) :])


def _overlap(between: np.ndarray, within: np.ndarray, baseline: float) -> np.ndarray:
    """The similarity between groups as a share of that within them: about 1 for parts of one subject."""
    has_cohesion = within > baseline + 1e-6
    return np.divide(between - baseline, within - baseline, out=np.ones(between.shape), where=has_cohesion)


def _merge_most_similar(vectors: np.ndarray, labels: np.ndarray, baseline: float) -> np.ndarray:
    """Merge the two clusters that overlap most, and number the clusters from 0 again."""
    clusters = _Groups(membership(labels, labels.max() + 1) @ vectors, np.bincount(labels))
    # Against the geometric mean, so that a loose cluster does not seem to overlap with every other.
    cohesion = np.maximum(clusters.cohesion - baseline, 0)
    overlaps = _overlap(clusters.means @ clusters.means.T, np.sqrt(np.outer(cohesion, cohesion)) + baseline, baseline)
    np.fill_diagonal(overlaps, -np.inf)
    kept, absorbed = divmod(int(overlaps.argmax()), len(overlaps))
    _, merged = np.unique(np.where(labels == absorbed, kept, labels), return_inverse=True)
    return merged
