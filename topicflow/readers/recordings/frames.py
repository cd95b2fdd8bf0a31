"""A recording's picture, as the vectors of the frames at which it changed."""

import io
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frames:
    """The encoded frames of one recording. Each is on screen until the next.

    Attributes:
        seconds: When each appears, in rising order, of shape (frames,).
        vectors: Unit vectors, of shape (frames, dimension).
    """

    seconds: np.ndarray
    vectors: np.ndarray

    def __len__(self) -> int:
        return len(self.seconds)

    def shown_during(self, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the frames that are on screen in a span, at least one, and the share of the span that each has."""
        first = max(0, int(self.seconds.searchsorted(start, side="right")) - 1)
        last = max(first + 1, int(self.seconds.searchsorted(end)))
        if last == first + 1:
            return np.array([first]), np.ones(1)
        edges = [start, *self.seconds[first + 1 : last], end]
        return np.arange(first, last), np.diff(edges) / (end - start)

    def as_bytes(self) -> bytes:
        """Return the frames as they are stored: two arrays in NumPy's format, the vectors in half precision."""
        file = io.BytesIO()
        np.save(file, self.seconds.astype("<f8"))
        np.save(file, self.vectors.astype("<f2"))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Frames":
        """Read what `as_bytes` wrote."""
        file = io.BytesIO(stored)
        seconds = np.load(file, allow_pickle=False)
        return cls(seconds, np.load(file, allow_pickle=False).astype(np.float32))
