"""The int8 variant of an encoder."""

import numpy as np
import pytest
from planted import corpus

from topicflow.embed.encoder import SentenceEncoder

TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(2)[0]]


def lowest_cosine(first, second):
    return np.sum(first * second, axis=1).min()


@pytest.mark.download
def test_int8_stays_near_the_full_vectors_whatever_the_batch():
    full = SentenceEncoder(device="cpu")
    int8 = SentenceEncoder(variant="int8")
    together = int8.encode(TEXTS)
    one_by_one = np.vstack([int8.encode([text]) for text in TEXTS])
    assert 0.98 < lowest_cosine(together, full.encode(TEXTS)) < 0.99999
    np.testing.assert_allclose(together, one_by_one, atol=1e-6)
    assert int8.identity != full.identity
