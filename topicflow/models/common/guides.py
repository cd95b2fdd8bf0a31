"""Guides: topics that the user lists in advance."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, StringConstraints

from topicflow.support.arrays import unit_rows

# A function from texts to unit vectors of shape (texts, dimensions).
Embed = Callable[[Sequence[str]], np.ndarray]


class Guide(BaseModel):
    """A topic that the user wants kept: a name, and optionally a description, seed words and example texts."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    description: str = ""
    words: list[str] = []
    examples: list[str] = []

    @property
    def texts(self) -> list[str]:
        """The parts of the guide that are not empty, with the seed words as one text."""
        parts = [self.name, self.description, ", ".join(self.words), *self.examples]
        return [part for part in parts if part]


def embed_guides(guides: Sequence[Guide], embed: Embed) -> np.ndarray:
    """Return one unit vector for each guide: the mean of its parts' embeddings, in which short parts count least."""
    vectors = []
    for guide in guides:
        weights = np.sqrt([len(text) for text in guide.texts])
        vectors.append(weights @ embed(guide.texts))
    return unit_rows(np.array(vectors, np.float32))
