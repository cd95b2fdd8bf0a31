"""The attention segmenter's boundary loss and auxiliary losses, and the AdamW loop that its networks share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from topicflow.segmentation.methods.attention.expected_error import WINDOW_WIDTHS

# The rate rises over this share of the schedule, so that the first noisy gradients do no harm.
_WARM_UP_SHARE = 0.1

# The schedule is this much longer than the run, so that even a run of one step has a warm-up to be in.
_EXTRA_SCHEDULE_STEPS = 20

# Keeps the weights small. Higher fits the training corpora less closely.
_WEIGHT_DECAY = 0.1

# Gradients are clipped to this norm, so that one odd batch cannot undo the rest.
_MAX_GRADIENT_NORM = 1.0

# The three classes of `SideTasks.tssp`: how a unit relates to the one before it.
_IN_ORDER = 0
_OUT_OF_ORDER = 1
_NEW_TOPIC = 2

# Divides the cosines of the contrastive loss. Lower dwells more on the hardest negative.
_TEMPERATURE = 0.1

# The contrastive loss takes this many negatives from just after a segment's end, where they are hardest.
_NEGATIVES = 3

# This share of the pairs are adjacent units, so that the next-sentence task has enough positives.
_ADJACENT_SHARE = 1 / 3

# The other pairs are up to this many units apart, so that some share a topic and some do not.
_MAX_PAIR_DISTANCE = 16


def minimise(
    step_loss: Callable[[], Tensor],
    parameters: Mapping[str, Tensor],
    steps: int,
    learning_rate: float,
    on_step: Callable[[], None],
) -> dict[str, np.ndarray]:
    """Lower the loss by AdamW, at a rate that peaks at `learning_rate`. Return the parameters by name, as arrays."""
    tensors = list(parameters.values())
    optimiser = torch.optim.AdamW(tensors, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps + _EXTRA_SCHEDULE_STEPS, pct_start=_WARM_UP_SHARE
    )
    for _ in range(steps):
        optimiser.zero_grad()
        step_loss().backward()
        torch.nn.utils.clip_grad_norm_(tensors, _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        on_step()
    return {name: tensor.detach().numpy() for name, tensor in parameters.items()}


def window_targets(n_units: int, boundaries: list[int]) -> np.ndarray:
    """Say whether each window around each gap holds a boundary, in shape (units, window widths)."""
    is_boundary = np.isin(np.arange(n_units), boundaries)
    return np.column_stack([maximum_filter1d(is_boundary, width, mode="constant") for width in WINDOW_WIDTHS])


def boundary_loss(logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """Return the cross-entropy of the boundary predictions, averaged over the gaps where `mask` is True.

    `logits` and `targets` have shape (documents, units, window widths), and `mask` (documents, units). The exact gap
    counts as much as all the wider windows together.
    """
    losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return _masked_mean(losses[..., 0] + losses[..., 1:].mean(-1), mask)


@dataclass(frozen=True)
class _UnitPairs:
    """Each unit paired with a later one. Every tensor has shape (documents, units)."""

    partners: Tensor
    is_adjacent: Tensor
    is_inside_document: Tensor


class SideTasks(nn.Module):
    """Auxiliary losses that shape the network's states. Their heads are used in training only, and are not saved.

    `states` has shape (documents, units, width), and every other argument (documents, units). `segment_ids` numbers
    each unit's segment in rising order, and `is_real` is False for padding.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.order_head = nn.Linear(width, 3)
        self.pair_head = nn.Linear(3 * width, 2)
        self.contrastive_projection = nn.Linear(width, width)

    def tssp(self, states: Tensor, segment_ids: Tensor, follows: Tensor, mask: Tensor) -> Tensor:
        """Return the loss of telling whether each unit is the true next one, out of order, or of a new topic.

        This is topic-aware sentence structure prediction (Yu et al. 2023).
        """
        starts_segment = segment_ids != segment_ids.roll(1, dims=1)
        order_labels = torch.where(follows, _IN_ORDER, _OUT_OF_ORDER)
        labels = torch.where(starts_segment, _NEW_TOPIC, order_labels)
        logits = self.order_head(states).transpose(1, 2)
        return _masked_mean(cross_entropy(logits, labels, reduction="none"), mask)

    def cssl(self, states: Tensor, segment_ids: Tensor, is_real: Tensor) -> Tensor:
        """Return a loss that draws each unit to the previous one of its segment, and away from those after its end.

        This is contrastive semantic similarity learning (Yu et al. 2023).
        """
        last_unit = states.shape[1] - 1
        vectors = normalize(self.contrastive_projection(states), dim=-1)
        segment_ends = torch.searchsorted(segment_ids, segment_ids, right=True)
        # The positive comes first.
        candidates = [vectors.roll(1, dims=1)]
        for step in range(_NEGATIVES):
            candidates.append(_gather_units(vectors, (segment_ends + step).clamp(max=last_unit)))
        cosines = torch.stack([(vectors * candidate).sum(-1) for candidate in candidates], dim=-1)
        losses = -(cosines / _TEMPERATURE).log_softmax(-1)[..., 0]

        has_positive = segment_ids == segment_ids.roll(1, dims=1)
        has_negatives = segment_ends + _NEGATIVES <= is_real.sum(1, keepdim=True)
        return _masked_mean(losses, is_real & has_positive & has_negatives)

    def same_topic(self, states: Tensor, segment_ids: Tensor, is_real: Tensor) -> Tensor:
        """Return the loss of telling whether two random units share a topic (Lee et al. 2023)."""
        pairs = _draw_pairs(is_real)
        labels = segment_ids == segment_ids.gather(1, pairs.partners)
        return self._pair_loss(states, pairs, labels, output=0)

    def next_sentence(self, states: Tensor, is_real: Tensor) -> Tensor:
        """Return the loss of telling whether one of two random units follows the other (Lee et al. 2023)."""
        pairs = _draw_pairs(is_real)
        return self._pair_loss(states, pairs, pairs.is_adjacent, output=1)

    def _pair_loss(self, states: Tensor, pairs: _UnitPairs, labels: Tensor, output: int) -> Tensor:
        """Return the cross-entropy of one of the pair head's outputs."""
        partner_states = _gather_units(states, pairs.partners)
        pair_features = torch.cat([states, partner_states, (states - partner_states).abs()], dim=-1)
        logits = self.pair_head(pair_features)[..., output]
        losses = binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")
        return _masked_mean(losses, pairs.is_inside_document)


def _draw_pairs(is_real: Tensor) -> _UnitPairs:
    """Pair each unit with the next one, or with one a random distance further on."""
    n_units = is_real.shape[1]
    is_adjacent = torch.rand(is_real.shape) < _ADJACENT_SHARE
    longer_distances = torch.randint(2, _MAX_PAIR_DISTANCE + 1, is_real.shape)
    partners = torch.arange(n_units) + torch.where(is_adjacent, 1, longer_distances)
    is_inside_document = partners < is_real.sum(1, keepdim=True)
    return _UnitPairs(partners.clamp(max=n_units - 1), is_adjacent, is_inside_document)


def _gather_units(states: Tensor, positions: Tensor) -> Tensor:
    """Pick each document's states at `positions`, which has shape (documents, units)."""
    return states.gather(1, positions[..., None].expand_as(states))


def _masked_mean(losses: Tensor, mask: Tensor) -> Tensor:
    """Average the losses where `mask` is True. If it never is, the result is 0."""
    return (losses * mask).sum() / mask.sum().clamp(min=1)
