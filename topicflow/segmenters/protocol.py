"""What a segmenter is given and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Units:
    """One document as sentences or turns. `texts` keep the space that follows them, so they join to the document."""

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
    """`max_tokens` outranks `segments`, which outranks `min_units`. Doubling `granularity` asks for finer cuts."""

    segments: int | None = None
    max_tokens: int | None = None
    min_units: int = 1
    granularity: float = 1.0


@dataclass(frozen=True)
class Cuts:
    """Indices of the units that start a segment, never 0, and a confidence from 0 to 1 for each."""

    boundaries: list[int]
    confidences: list[float]


class Segmenter(Protocol):
    @property
    def identity(self) -> str:
        """Changes whenever the cuts could: the method's name and version, and a hash of any weights."""

    @property
    def weights(self) -> Path | None:
        """The file that a trained method reads."""

    def cut(self, units: Units, limits: Limits) -> Cuts: ...
