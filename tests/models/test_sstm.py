"""The losses of `sstm`."""

import numpy as np
import pytest
import torch

from topicflow.models.sstm import covariance_loss, invariance_loss, prior_loss, variance_loss

pytestmark = pytest.mark.slow

SHARP = torch.eye(4).repeat(50, 1)
CONSTANT = torch.full((200, 4), 0.25)


def test_views_that_agree_cost_nothing():
    assert invariance_loss(SHARP, SHARP) == 0
    assert invariance_loss(SHARP, CONSTANT) > 0


def test_shares_that_never_vary_cost_most():
    assert float(variance_loss(SHARP)) == pytest.approx(0, abs=1e-3)
    assert float(variance_loss(CONSTANT)) == pytest.approx(1, abs=1e-3)


def test_sparse_shares_are_nearer_to_a_sparse_prior():
    draws = torch.tensor(np.random.default_rng(0).dirichlet([0.01] * 4, 200), dtype=torch.float32)
    assert prior_loss(SHARP, draws) < prior_loss(CONSTANT, draws)


def test_redundant_topics_have_a_cost():
    redundant = torch.eye(2).repeat(100, 2) / 2
    assert covariance_loss(redundant) > 0
    assert covariance_loss(CONSTANT) == 0
