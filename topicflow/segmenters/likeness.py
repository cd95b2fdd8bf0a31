"""What lies on either side of each gap."""

from collections.abc import Iterator, Sequence

import numpy as np


def all_sides(vectors: np.ndarray, sizes: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size in turn, and each unit: the sum of that many vectors before it, and of that many from it on."""
    n, reach = len(vectors), max(sizes)
    sums = np.cumsum(np.pad(vectors, ((reach + 1, reach), (0, 0))), axis=0, dtype=np.float32)
    here = sums[reach : reach + n]
    for size in sizes:
        yield here - sums[reach - size : reach - size + n], sums[reach + size : reach + size + n] - here


def sides(vectors: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return next(all_sides(vectors, [size]))


def cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", left, left) * np.einsum("ij,ij->i", right, right))
    return np.einsum("ij,ij->i", left, right) / np.maximum(norms, 1e-4)


def across_gaps(vectors: np.ndarray, size: int) -> np.ndarray:
    return cosines(*sides(vectors, size))
