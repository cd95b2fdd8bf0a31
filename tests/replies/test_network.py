"""The properties of the TADAM-style network."""

import numpy as np
import pytest
import torch
from planted import ToyEncoder, corpus

from topicflow.replies.conversations import Context, TextTable, incidence
from topicflow.replies.ranker import ReplyNetwork, match
from topicflow.support.arrays import unit_rows

TEXTS = corpus(5)[0]
TOKENS = incidence([sorted({len(word) * 7 + ord(word[0]) for word in text.split()}) for text in TEXTS], 300)
TABLE = TextTable(TEXTS, unit_rows(ToyEncoder().encode(TEXTS)), TOKENS, np.full(20, 9), {}, "toy")
IDF = np.ones(300, np.float32)
SHORT = Context(np.arange(2), [])
LONG = Context(np.arange(2, 14), [3, 5, 9])
CANDIDATES = np.arange(14, 20)


@pytest.fixture
def network():
    torch.manual_seed(0)
    with torch.no_grad():
        yield ReplyNetwork(48).eval()


def test_segments_cover_the_conversation():
    assert np.concatenate(LONG.segments).tolist() == LONG.turns.tolist()


def test_segment_weights_sum_to_one_and_give_padding_none(network):
    weights = network.segment_weights(match([SHORT, LONG], CANDIDATES, TABLE, IDF))
    np.testing.assert_allclose(weights.sum(dim=-1), 1, atol=1e-6)
    assert not weights[0, :, 1:].any()


def test_padding_and_other_candidates_change_no_score(network):
    alone = network(match([SHORT], CANDIDATES[:2], TABLE, IDF))
    padded = network(match([SHORT, LONG], CANDIDATES, TABLE, IDF))
    np.testing.assert_allclose(alone[0], padded[0, :2], atol=1e-5)
