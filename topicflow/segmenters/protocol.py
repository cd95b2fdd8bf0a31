"""What a segmenter is given and what it returns.

A *unit* is a sentence or a speaker's turn. A *gap* lies between two units, and has the index of the unit after it.
A *boundary*, or *cut*, is a gap at which a new segment starts.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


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

    """

    texts: list[str]
    vectors: np.ndarray
    tokens: np.ndarray
    speakers: list[str | None] | None = None
    start_seconds: list[float | None] | None = None
    encoder: str = ""

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Limits:
    """The user's constraints on a segmentation.

    Where they conflict, `max_tokens` outranks `segments`, which outranks `min_units`.

    Attributes:
        segments: The exact number of segments wanted.
        max_tokens: The most tokens that a segment may hold.
        min_units: The fewest units that a segment may hold.
        granularity: Above 1 asks for more cuts, and below 1 for fewer.

    """

    segments: int | None = None
    max_tokens: int | None = None
    min_units: int = 1
    granularity: float = 1.0


@dataclass(frozen=True)
class Cuts:
    """A segmentation: the indices of the units that start a segment (never 0), and a confidence from 0 to 1 in each."""

    boundaries: list[int]
    confidences: list[float]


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
