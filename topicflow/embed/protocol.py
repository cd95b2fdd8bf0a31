"""The `Encoder` protocols that other packages rely on, and the `Backend` protocol that an encoder relies on."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

# A progress callback, which is given the amount of work just finished.
Advance = Callable[[int], None]

# The token ids of each text.
TokenIds = Sequence[Sequence[int]]

# A text of up to this many tokens is embedded whole and never segmented, whatever the encoder's window. It is about
# a paragraph, and what the default encoder reads at once.
SHORT_TEXT_TOKENS = 254


class Encoder(Protocol):
    """Anything that turns texts into vectors."""

    def encode(self, texts: Sequence[str], /) -> np.ndarray:
        """Return vectors of shape (texts, dimension)."""


class TokenAwareEncoder(Encoder, Protocol):
    """An encoder with a known token limit and a fingerprint, which chunking and caching need."""

    @property
    def identity(self) -> str:
        """A fingerprint that two encoders share only if they give the same vectors, on whatever device."""

    @property
    def space(self) -> str:
        """A fingerprint that encoders share if their vectors can stand in for each other."""

    @property
    def dimension(self) -> int:
        """The length of a vector."""

    @property
    def is_static(self) -> bool:
        """Whether a vector is a mean of fixed token vectors, and so quicker to make than to look up."""

    def count_tokens(self, texts: Sequence[str], /) -> np.ndarray:
        """Count each text's tokens. The result has shape (texts,)."""


class Backend(Protocol):
    """Runs a model on texts that fit its window. `concurrency` is how many calls at once keep it busy."""

    concurrency: int

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors, which need not have length 1."""
