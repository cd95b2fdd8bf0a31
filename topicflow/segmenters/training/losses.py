"""The boundary loss, and the side tasks that can be trained with it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

_TEMPERATURE = 0.1


def boundary_loss(logits: Tensor, targets: Tensor, counted: Tensor) -> Tensor:
    """The exact gap counts as much as all the wider windows together."""
    losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return _mean(losses[..., 0] + losses[..., 1:].mean(-1), counted)


class SideTasks(nn.Module):
    """Heads that are used in training only. `topics` numbers each unit's segment; `real` is False for padding."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.order = nn.Linear(width, 3)
        self.pairs = nn.Linear(3 * width, 2)
        self.contrast = nn.Linear(width, width)

    def tssp(self, states: Tensor, topics: Tensor, follows: Tensor, counted: Tensor) -> Tensor:
        """Yu et al. 2023: is a unit the true next one, of the same topic but out of order, or of a new topic?"""
        labels = torch.where(topics != topics.roll(1, 1), 2, (~follows).long())
        return _mean(cross_entropy(self.order(states).transpose(1, 2), labels, reduction="none"), counted)

    def cssl(self, states: Tensor, topics: Tensor, real: Tensor) -> Tensor:
        """Yu et al. 2023: a unit lies nearer the previous one of its topic than the three after that topic ends."""
        vectors, n = normalize(self.contrast(states), dim=-1), states.shape[1]
        ends = torch.searchsorted(topics, topics, right=True)
        others = [vectors.roll(1, 1), *(_at(vectors, (ends + step).clamp(max=n - 1)) for step in range(3))]
        logits = torch.stack([(vectors * other).sum(-1) for other in others], dim=-1) / _TEMPERATURE
        counted = real & (topics == topics.roll(1, 1)) & (ends + 2 < real.sum(1, keepdim=True))
        return _mean(-logits.log_softmax(-1)[..., 0], counted)

    def pair(self, states: Tensor, topics: Tensor, real: Tensor, task: int) -> Tensor:
        """Lee et al. 2023, on two units: task 0 asks if they share a topic, and task 1 if one follows the other."""
        steps = torch.where(torch.rand(topics.shape) < 1 / 3, 1, torch.randint(2, 17, topics.shape))
        partners = torch.arange(states.shape[1]) + steps
        counted = partners < real.sum(1, keepdim=True)
        partners = partners.clamp(max=states.shape[1] - 1)
        others = _at(states, partners)
        logits = self.pairs(torch.cat([states, others, (states - others).abs()], dim=-1))[..., task]
        labels = steps == 1 if task else topics == topics.gather(1, partners)
        return _mean(binary_cross_entropy_with_logits(logits, labels.float(), reduction="none"), counted)


def _at(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions[..., None].expand_as(states))


def _mean(losses: Tensor, counted: Tensor) -> Tensor:
    return (losses * counted).sum() / counted.sum().clamp(min=1)
