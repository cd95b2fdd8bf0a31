"""The `Segmenter` protocol, its input and output, and the similarity across a gap that most methods use.

A *unit* is a sentence or a speaker's turn. A *gap* lies between two units, and has the index of the unit after it.
A *boundary*, or *cut*, is a gap at which a new segment starts.

The functions take vectors of shape (units, dimension), or (documents, units, dimension).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from topicflow.readers.recordings.frames import Frames

# A window at a document's edge is empty. This floor makes its cosine 0 rather than a division by zero.
_MIN_NORM_PRODUCT = 1e-4


@dataclass(frozen=True)
class Units:
    """One document as a sequence of sentences or turns, with what is known about each.

    Attributes:
        texts: Each unit with the white space that follows it, so that they join to the document.
        vectors: Embeddings, of shape (units, dimension).
        tokens: Token counts, of shape (units,).
        speakers: Who speaks each unit, if the input says.
        start_seconds: When each unit starts, if the input says.
        encoder: Identifies the encoder that made `vectors`.
        paragraph_starts: The indices of the units that begin a paragraph, if the input lists them.
        frames: The picture of a recording. Only method `attention` reads it.

    """

    texts: list[str]
    vectors: np.ndarray
    tokens: np.ndarray
    speakers: list[str | None] | None = None
    start_seconds: list[float | None] | None = None
    encoder: str = ""
    paragraph_starts: list[int] | None = None
    frames: Frames | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def between(self, start: int, end: int) -> "Units":
        """Return the units from `start` up to `end`, as a document of their own."""
        paragraph_starts = None
        if self.paragraph_starts is not None:
            paragraph_starts = [index - start for index in self.paragraph_starts if start <= index < end]
        return replace(
            self,
            texts=self.texts[start:end],
            vectors=self.vectors[start:end],
            tokens=self.tokens[start:end],
            speakers=self.speakers and self.speakers[start:end],
            start_seconds=self.start_seconds and self.start_seconds[start:end],
            paragraph_starts=paragraph_starts,
        )


@dataclass(frozen=True)
class Limits:
    """The user's constraints on a segmentation.

    Where they conflict, `max_tokens` outranks `segments`, which outranks `min_units`. A method sees those and
    `granularity`; `sizing.cut_document` turns the others into them.

    Attributes:
        segments: The exact number of segments wanted.
        max_tokens: The most tokens that a segment may hold.
        min_units: The fewest units that a segment may hold.
        granularity: Above 1 asks for more cuts, and below 1 for fewer.
        words: The mean length wanted, in words. It takes the place of `segments`.
        minutes: The same, in minutes.
        levels: How many levels of nested segments to find. `max_tokens` binds the last; the count binds the first.

    """

    segments: int | None = None
    max_tokens: int | None = None
    min_units: int = 1
    granularity: float = 1.0
    words: int | None = None
    minutes: float | None = None
    levels: int = 1


@dataclass(frozen=True)
class Cuts:
    """A segmentation.

    Attributes:
        boundaries: The indices of the units that start a segment, never 0.
        confidences: A confidence from 0 to 1 in each boundary.
        levels: In a nested segmentation, each boundary's level: 1 between the largest segments, 2 within those.

    """

    boundaries: list[int]
    confidences: list[float]
    levels: list[int] | None = None

    def level_of(self, index: int) -> int:
        """Return the level of the boundary at this place in `boundaries`."""
        return self.levels[index] if self.levels else 1


class Segmenter(Protocol):
    """A method of finding where a document's topic changes."""

    @property
    def identity(self) -> str:
        """The method's name and version, and a hash of any weights. It changes whenever the cuts could."""

    @property
    def weights(self) -> Path | None:
        """The file that a trained method reads, or None for a method that needs no training."""

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document of at least two units, within the limits."""


def similarity_across_gaps(vectors: np.ndarray, size: int) -> np.ndarray:
    """Return the cosine between the `size` units before each gap and the `size` after it, of shape (..., units)."""
    before, after = window_sums(vectors, size)
    return cosines(before, after)


def window_sums(vectors: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Sum the `size` vectors before each gap, and the `size` after it. Both sums have the shape of `vectors`."""
    return next(window_sums_by_size(vectors, [size]))


def window_sums_by_size(vectors: np.ndarray, sizes: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `window_sums` for each of several window sizes, from one pass over the vectors."""
    prefix_sums = np.cumsum(pad_units(vectors, 1, 0), axis=-2, dtype=np.float32)
    up_to_gap = prefix_sums[..., :-1, :]
    gaps = np.arange(vectors.shape[-2])
    for size in sizes:
        before = up_to_gap - prefix_sums.take(gaps - size, axis=-2, mode="clip")
        after = prefix_sums.take(gaps + size, axis=-2, mode="clip") - up_to_gap
        yield before, after


def cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the cosine of each vector in `left` with its counterpart in `right`. The last axis is dropped."""
    norm_products = np.sqrt(np.vecdot(left, left) * np.vecdot(right, right))
    return np.vecdot(left, right) / np.maximum(norm_products, _MIN_NORM_PRODUCT)


def pad_units(vectors: np.ndarray, before: int, after: int) -> np.ndarray:
    """Add this many zero vectors before the first unit and after the last."""
    # For a short document, np.pad spends longer on its arguments than on this.
    *documents, n_units, dimension = vectors.shape
    padded = np.zeros((*documents, before + n_units + after, dimension), vectors.dtype)
    padded[..., before : before + n_units, :] = vectors
    return padded
