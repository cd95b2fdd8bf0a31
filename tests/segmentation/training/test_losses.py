import pytest
import torch

from topicflow.segmentation.training.losses import SideTasks


def test_the_contrastive_loss_of_identical_states_is_ln_4():
    states = torch.ones(1, 8, 6)
    segment_ids = torch.tensor([[0] * 4 + [1] * 4])
    is_real = torch.ones(1, 8, dtype=torch.bool)
    loss = SideTasks(6).cssl(states, segment_ids, is_real)
    assert loss.item() == pytest.approx(1.3863, abs=1e-3)
