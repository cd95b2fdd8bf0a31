"""What the other stages need of an encoder."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

Advance = Callable[[int], None]
TokenIds = Sequence[Sequence[int]]


class Backend(Protocol):
    """Runs a model on texts that fit its window. `lanes` is how many calls at once keep it busy."""

    lanes: int

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray: ...


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], /) -> np.ndarray:
        """One row per text."""


class TokenAwareEncoder(Encoder, Protocol):
    """An encoder that the pipeline can plan around and cache."""

    @property
    def identity(self) -> str:
        """Equal for two encoders only if they give the same vectors, on whatever device."""

    @property
    def space(self) -> str:
        """Equal for encoders whose vectors can stand in for each other."""

    @property
    def window(self) -> int:
        """Tokens of text that one pass reads, after the prefix and the special tokens."""

    @property
    def dimension(self) -> int: ...

    @property
    def is_static(self) -> bool:
        """Whether a vector is quicker to make than to look up."""

    def count_tokens(self, texts: Sequence[str], /) -> np.ndarray: ...
