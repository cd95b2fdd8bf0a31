"""Splitting vectors into an exact number of groups."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from topicflow.arrays import membership


def kmeans(vectors: np.ndarray, count: int, seed: int, start: np.ndarray | None = None) -> np.ndarray:
    """Labels with no group empty, even where vectors repeat."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        method = KMeans(count, init="k-means++" if start is None else start, n_init=1, max_iter=50, random_state=seed)
        labels = method.fit_predict(vectors).astype(np.int64)
    for empty in np.setdiff1d(np.arange(count), labels):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = empty
    return labels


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
    fine = kmeans(vectors, max(count, min(len(vectors) // 4, max(3 * count, 60), count + 400)), seed)
    merged = ward_merge(*group_means(vectors, fine), count)[fine]
    return kmeans(vectors, count, seed, group_means(vectors, merged)[0])


def principal(vectors: np.ndarray, rank: int) -> np.ndarray:
    """The vectors on their `rank` strongest axes."""
    return vectors if vectors.shape[1] <= rank else vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -rank:]
