"""Cosine similarity between the text before and after each gap.

Vectors have shape (units, dimension), or (documents, units, dimension).
"""

from collections.abc import Iterator, Sequence

import numpy as np

# A window at a document's edge is empty. This floor makes its cosine 0 rather than a division by zero.
_MIN_NORM_PRODUCT = 1e-4


def pad_units(vectors: np.ndarray, before: int, after: int) -> np.ndarray:
    """Add this many zero vectors before the first unit and after the last."""
    # For a short document, np.pad spends longer on its arguments than on this.
    *documents, n_units, dimension = vectors.shape
    padded = np.zeros((*documents, before + n_units + after, dimension), vectors.dtype)
    padded[..., before : before + n_units, :] = vectors
    return padded


def window_sums_by_size(vectors: np.ndarray, sizes: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `window_sums` for each of several window sizes, from one pass over the vectors."""
    prefix_sums = np.cumsum(pad_units(vectors, 1, 0), axis=-2, dtype=np.float32)
    up_to_gap = prefix_sums[..., :-1, :]
    gaps = np.arange(vectors.shape[-2])
    for size in sizes:
        before = up_to_gap - prefix_sums.take(gaps - size, axis=-2, mode="clip")
        after = prefix_sums.take(gaps + size, axis=-2, mode="clip") - up_to_gap
        yield before, after


def window_sums(vectors: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Sum the `size` vectors before each gap, and the `size` after it. Both sums have the shape of `vectors`."""
    return next(window_sums_by_size(vectors, [size]))


def cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the cosine of each vector in `left` with its counterpart in `right`. The last axis is dropped."""
    norm_products = np.sqrt(np.vecdot(left, left) * np.vecdot(right, right))
    return np.vecdot(left, right) / np.maximum(norm_products, _MIN_NORM_PRODUCT)


def similarity_across_gaps(vectors: np.ndarray, size: int) -> np.ndarray:
    """Return the cosine between the `size` units before each gap and the `size` after it, of shape (..., units)."""
    before, after = window_sums(vectors, size)
    return cosines(before, after)
