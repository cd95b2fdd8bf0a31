"""The attention network in torch, for training. `attention.network` runs the same layers in NumPy.

Files of weights hold the names of the layers, so those names must stay.

The attention network's boundary loss, and the side tasks that can be trained with it.
"""

# JOINED

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from topicflow.segmentation.methods.attention.expected_error import WINDOW_WIDTHS
from topicflow.segmentation.methods.attention.features import ATTENTION_RADIUS
from topicflow.segmentation.methods.attention.network import (
    BLOCKED,
    CUE_RADIUS,
    SIMILARITY_BIAS_SCALE,
    VECTOR_DIVISOR,
    Shape,
    fixed_patterns,
)

# The usual rate for a transformer.
_DROPOUT = 0.1

# Before training, a head's logits are this much lower on the side that it does not face: a nudge that it can unlearn.
_WRONG_SIDE_PENALTY = 3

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


class Block(nn.Module):
    """One pre-norm transformer layer: self-attention, then a feed-forward network."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.heads = shape.heads
        self.before_attention = nn.LayerNorm(width)
        self.before_mixing = nn.LayerNorm(width)
        self.queries_keys_values = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.mixing = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        """Update states of shape (documents, units, width).

        `bias`, of shape (documents, heads, units, units), is added to the attention logits.
        """
        projected = self.queries_keys_values(self.before_attention(states)).unflatten(-1, (3, self.heads, -1))
        # Each has shape (documents, heads, units, width / heads).
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        scaled_queries = queries * queries.shape[-1] ** -0.5
        attention = (scaled_queries @ keys.transpose(-1, -2) + bias).softmax(-1)
        attended = (attention @ values).transpose(1, 2).flatten(2)
        states = states + self.dropout(self.output(attended))
        return states + self.dropout(self.mixing(self.before_mixing(states)))


class TrainableNetwork(nn.Module):
    """The transformer that gives the probability of a boundary at, and around, each gap."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.read_features = nn.Sequential(nn.Linear(shape.features, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        # A narrow bottleneck, so that it learns cues such as greetings and not the subjects of its training text.
        self.read_vectors = nn.Linear(shape.dimension, shape.neck, bias=False)
        self.mix_vectors = nn.Conv1d(shape.neck, width, 2 * CUE_RADIUS, padding=CUE_RADIUS, bias=False)
        self.distance_bias = nn.Parameter(_initial_distance_bias(shape.heads))
        # How far each head favours similar units, by embedding and by TF-IDF.
        self.likeness_bias = nn.Parameter(torch.zeros(2, shape.heads))
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.final_norm = nn.LayerNorm(width)
        # The output layer, from a state to a logit for each window width.
        self.boundaries = nn.Linear(width, len(WINDOW_WIDTHS))

    def forward(self, features: Tensor, band: Tensor, vectors: Tensor, is_real: Tensor) -> Tensor:
        """Return the final states, of shape (documents, units, width).

        `features` and `band` are as in `GapFeatures`, for several documents. `vectors` has shape
        (documents, units, dimension), and may be all zero. `is_real`, of (documents, units), is False for padding.
        """
        n_units = features.shape[1]
        narrowed = self.read_vectors(vectors * self.shape.dimension**0.5 / VECTOR_DIVISOR)
        cues = self.mix_vectors(narrowed.transpose(1, 2))
        states = self.read_features(features) + cues[..., :n_units].transpose(1, 2)
        bias = self._attention_bias(band, is_real)
        for block in self.blocks:
            states = block(states, bias)
        return self.final_norm(states)

    def _attention_bias(self, band: Tensor, is_real: Tensor) -> Tensor:
        """Build what is added to the attention logits, of shape (documents, heads, units, units)."""
        similarity_bias = (band @ self.likeness_bias * SIMILARITY_BIAS_SCALE).permute(0, 3, 1, 2)
        banded_bias = similarity_bias + self.distance_bias[:, None]
        if self.shape.patterns:
            banded_bias = banded_bias + torch.from_numpy(fixed_patterns(band.numpy(), self.shape.heads))
        padding_bias = torch.where(is_real, 0.0, BLOCKED)[:, None, None, :]
        return _band_to_matrix(banded_bias) + padding_bias


def _initial_distance_bias(n_heads: int) -> Tensor:
    """Start the heads off looking behind and ahead in turn, each pair further than the last. Shape (heads, band)."""
    offsets = torch.arange(-ATTENTION_RADIUS, ATTENTION_RADIUS + 1)
    biases = []
    for head in range(n_heads):
        decay_distance = 2 * 4 ** (head // 2)
        looks_behind = head % 2 == 0
        is_wrong_side = offsets >= 0 if looks_behind else offsets < 0
        biases.append(-offsets.abs() / decay_distance - torch.where(is_wrong_side, _WRONG_SIDE_PENALTY, 0))
    return torch.stack(biases)


def _band_to_matrix(banded: Tensor) -> Tensor:
    """Spread (documents, heads, units, band) into (documents, heads, units, units), blocking all outside the band."""
    n_units = banded.shape[2]
    padded = nn.functional.pad(banded, (0, n_units), value=BLOCKED)
    # Read again with rows one shorter, each row lies one place further to the right than the row above.
    skewed = padded.flatten(2)[..., :-n_units].unflatten(2, (n_units, -1))
    return skewed[..., ATTENTION_RADIUS : ATTENTION_RADIUS + n_units]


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
