import pytest
import torch
from planted import labelled

from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.pairs import train_pairs


@pytest.mark.parametrize("span", [1, 4])
def test_the_seed_alone_decides_the_weights_and_the_threshold(toy_units, span):
    documents = [LabelledDocument(toy_units(record["units"]), record["boundaries"]) for record in labelled(10)]
    random_state = torch.get_rng_state()

    first = train_pairs(documents, span, steps=8, seed=3, on_step=lambda: None)
    # Dropout left on while the threshold is chosen would draw from the caller's generator.
    assert torch.equal(torch.get_rng_state(), random_state)

    second = train_pairs(documents, span, steps=8, seed=3, on_step=lambda: None)
    assert first.shape == second.shape
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
