import numpy as np
import pytest
from planted import ToyEncoder

from topicflow.segmentation.methods.protocol import Units
from topicflow.support.arrays import unit_rows


@pytest.fixture(scope="session")
def toy_units():
    """A function from sentences to a document embedded by the toy encoder."""

    def embed(texts):
        vectors = unit_rows(ToyEncoder().encode(texts)).astype(np.float32)
        tokens = np.array([len(text.split()) for text in texts])
        return Units(texts, vectors, tokens, encoder="toy")

    return embed
