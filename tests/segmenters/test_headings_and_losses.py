"""Parts of a segmenter's training: boundaries from headings, and the contrastive loss."""

import pytest
import torch

from topicflow.segmenters.training.headings import sections_by_heading
from topicflow.segmenters.training.losses import SideTasks
from topicflow.text.analyzer import Analyzer


def test_only_main_headings_are_boundaries_and_none_is_left_in_the_text():
    body = "This sentence is long enough to be prose. " * 3
    text = f"# Title\n\n## One\n{body}\n### Detail\n{body}\n```\n## not a heading\n```\n## Two\n{body}"
    sections = sections_by_heading(text, Analyzer())
    assert [len(section) for section in sections] == [6, 3]
    assert len({*sections[0], *sections[1]}) == 1


def test_the_contrastive_loss_of_identical_states_is_ln_4():
    topics, real = torch.tensor([[0] * 4 + [1] * 4]), torch.ones(1, 8, dtype=torch.bool)
    assert SideTasks(6).cssl(torch.ones(1, 8, 6), topics, real).item() == pytest.approx(1.3863, abs=1e-3)
