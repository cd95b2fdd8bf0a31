"""The attention segmenter's transformer in torch, for training. `attention.network` runs the same layers in NumPy.

Files of weights hold the names of the layers, so those names must stay.
"""

import torch
from torch import Tensor, nn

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


class _Block(nn.Module):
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
        self.blocks = nn.ModuleList(_Block(shape) for _ in range(shape.layers))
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
