"""What lies on either side of each gap. Vectors have shape (units, dimension), or (documents, units, dimension)."""

from collections.abc import Iterator, Sequence

import numpy as np


def padded(vectors: np.ndarray, before: int, after: int) -> np.ndarray:
    """With units of zeros at each end."""
    return np.pad(vectors, [*[(0, 0)] * (vectors.ndim - 2), (before, after), (0, 0)])


def all_sides(vectors: np.ndarray, sizes: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size in turn, and each unit: the sum of that many vectors before it, and of that many from it on."""
    sums = np.cumsum(padded(vectors, 1, 0), axis=-2, dtype=np.float32)
    here, at = sums[..., :-1, :], np.arange(vectors.shape[-2])
    for size in sizes:
        yield here - sums.take(at - size, -2, mode="clip"), sums.take(at + size, -2, mode="clip") - here


def sides(vectors: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return next(all_sides(vectors, [size]))


def cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.vecdot(left, left) * np.vecdot(right, right))
    return np.vecdot(left, right) / np.maximum(norms, 1e-4)


def across_gaps(vectors: np.ndarray, size: int) -> np.ndarray:
    return cosines(*sides(vectors, size))
