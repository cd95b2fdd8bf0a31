"""Splitting vectors into an exact number of groups.

k-means is written out here, in single precision: a fit calls it hundreds of times, and scikit-learn's seeding and
set-up made that five times as slow.
"""

import numpy as np

from topicflow.arrays import membership

_SEEDING_ROWS = 2500
_FINE_STEPS, _STEPS = 15, 50


def kmeans(vectors: np.ndarray, centres: np.ndarray, steps: int = _STEPS) -> np.ndarray:
    """Lloyd's steps from these centres. No group is left empty, even where vectors repeat."""
    labels, centres = np.full(len(vectors), -1), centres.copy()
    for _ in range(steps):
        scores = vectors @ centres.T
        scores -= np.einsum("ij,ij->i", centres, centres) / 2
        before, labels = labels, scores.argmax(axis=1)
        if np.count_nonzero(labels != before) <= len(labels) // 2000:
            break
        means, sizes = group_means(vectors, labels)
        centres[np.flatnonzero(sizes)] = means[sizes > 0]
    for empty in np.setdiff1d(np.arange(len(centres)), labels):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = empty
    return labels


def spread_centres(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Greedy k-means++ on a sample: of a few far rows, the one that brings the rest nearest."""
    rng = np.random.default_rng(seed)
    sample = vectors[rng.permutation(len(vectors))[: max(_SEEDING_ROWS, 2 * count)]]
    columns, squares = np.ascontiguousarray(sample.T), np.einsum("ij,ij->i", sample, sample)
    chosen, nearest = [0], np.maximum(squares + squares[0] - 2 * sample @ sample[0], 0)
    for draws in rng.random((count - 1, 2 + int(np.log(count)))):
        totals = np.cumsum(nearest, dtype=np.float64)
        tried = np.minimum(totals.searchsorted(draws * totals[-1]), len(sample) - 1)
        distances = np.clip(squares + squares[tried, None] - 2 * sample[tried] @ columns, 0, nearest)
        best = distances.sum(axis=1).argmin()
        chosen.append(tried[best])
        nearest = distances[best]
    return sample[chosen]


def ward_merge(means: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Join weighted groups by Ward's rule until `count` remain. Returns each group's new label."""
    means, sizes, labels = means.astype(np.float64), sizes.astype(np.float64), np.arange(len(means))

    def costs(i: int) -> np.ndarray:
        row = ((means - means[i]) ** 2).sum(axis=1) * sizes * sizes[i] / (sizes + sizes[i])
        row[(labels != np.arange(len(means))) | (labels == i)] = np.inf
        return row

    cost = np.array([costs(i) for i in range(len(means))])
    for _ in range(len(means) - count):
        kept, gone = divmod(int(cost.argmin()), len(means))
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        labels[labels == gone] = kept
        cost[gone] = cost[:, gone] = np.inf
        cost[kept] = cost[:, kept] = costs(kept)
    return np.unique(labels, return_inverse=True)[1]


def group_means(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.bincount(labels)
    return (membership(labels, len(sizes)) @ vectors) / np.maximum(sizes, 1)[:, None].astype(vectors.dtype), sizes


def exact_partition(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means started from a merged finer split, which avoids most of its poor local optima."""
    if count == 1:
        return np.zeros(len(vectors), np.int64)
    vectors, n_fine = vectors.astype(np.float32), max(count, min(len(vectors) // 4, max(3 * count, 60), count + 400))
    fine = kmeans(vectors, spread_centres(vectors, n_fine, seed), _FINE_STEPS)
    merged = ward_merge(*group_means(vectors, fine), count)[fine]
    return kmeans(vectors, group_means(vectors, merged)[0])


def principal(vectors: np.ndarray, rank: int) -> np.ndarray:
    """The vectors on their `rank` strongest axes."""
    if vectors.shape[1] <= rank:
        return vectors
    if len(vectors) < vectors.shape[1]:
        strengths, positions = np.linalg.eigh(vectors @ vectors.T)
        return positions[:, -rank:] * np.sqrt(np.maximum(strengths[-rank:], 0))
    return vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -rank:]
