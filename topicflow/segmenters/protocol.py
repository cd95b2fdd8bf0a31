"""What a segmenter is given and what it returns.

A *unit* is a sentence or a speaker's turn. A *gap* lies between two units, and has the index of the unit after it.
A *boundary*, or *cut*, is a gap at which a new segment starts.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from topicflow.media.frames import Frames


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
