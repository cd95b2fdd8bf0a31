"""A small transformer over a document's units. Attention is local, so its cost is linear in the length.

Files of weights hold the names of the layers and of `Shape`'s fields, so those names must stay.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from topicflow.segmenters.attention.expected_error import WINDOW_WIDTHS
from topicflow.segmenters.attention.features import ATTENTION_RADIUS, GapFeatures

# A long document is read in chunks of this many units. Larger ones repeat less context, and need larger matrices.
_CHUNK_UNITS = 192

# Added to an attention logit to forbid it. It is finite, so that a row with nothing allowed gives no NaN.
_BLOCKED = -1e4

# The usual rate for a transformer.
_DROPOUT = 0.1

# The convolution over raw vectors reads this many units on each side of a gap, where greetings and closings are.
_CUE_RADIUS = 2

# Unit vectors are rescaled so that their components are about one over this, whatever the dimension.
_VECTOR_DIVISOR = 4

# Cosines are small beside attention logits, so their learned bias is scaled up.
_SIMILARITY_BIAS_SCALE = 4

# Before training, a head's logits are this much lower on the side that it does not face: a nudge that it can unlearn.
_WRONG_SIDE_PENALTY = 3

# Two units are taken to share a word above this TF-IDF cosine. Lower would let in more hash collisions.
_SHARED_WORD_SIMILARITY = 0.15

# Between an allowed logit and a blocked one, so that a unit attends to itself only if it has nothing else.
_SELF_AS_LAST_RESORT = -30.0


@dataclass(frozen=True)
class Shape:
    """The network's architecture, which is stored beside its weights.

    Attributes:
        features: The number of features for each unit.
        encoder: Identifies the one encoder whose raw vectors the network may read.
        dimension: The size of those vectors.
        width: The size of each unit's hidden state.
        layers: The number of transformer blocks.
        heads: The number of attention heads in a block.
        neck: The size of the bottleneck through which the raw vectors pass.
        patterns: Whether three heads are held to fixed attention patterns.

    """

    features: int
    encoder: str
    dimension: int
    width: int = 64
    layers: int = 3
    heads: int = 4
    neck: int = 16
    patterns: bool = False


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

    def forward(self, states: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Update states of shape (documents, units, width), and return them with the attention weights.

        `bias` is added to the attention logits. It and the weights have shape (documents, heads, units, units).
        """
        projected = self.queries_keys_values(self.before_attention(states)).unflatten(-1, (3, self.heads, -1))
        # Each has shape (documents, heads, units, width / heads).
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        scaled_queries = queries * queries.shape[-1] ** -0.5
        attention = (scaled_queries @ keys.transpose(-1, -2) + bias).softmax(-1)
        attended = (attention @ values).transpose(1, 2).flatten(2)
        states = states + self.dropout(self.output(attended))
        states = states + self.dropout(self.mixing(self.before_mixing(states)))
        return states, attention


class Network(nn.Module):
    """The transformer that gives the probability of a boundary at, and around, each gap."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.read_features = nn.Sequential(nn.Linear(shape.features, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        # A narrow bottleneck, so that it learns cues such as greetings and not the subjects of its training text.
        self.read_vectors = nn.Linear(shape.dimension, shape.neck, bias=False)
        self.mix_vectors = nn.Conv1d(shape.neck, width, 2 * _CUE_RADIUS, padding=_CUE_RADIUS, bias=False)
        self.distance_bias = nn.Parameter(_initial_distance_bias(shape.heads))
        # How far each head favours similar units, by embedding and by TF-IDF.
        self.likeness_bias = nn.Parameter(torch.zeros(2, shape.heads))
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.final_norm = nn.LayerNorm(width)
        # The output layer, from a state to a logit for each window width.
        self.boundaries = nn.Linear(width, len(WINDOW_WIDTHS))

    def forward(self, features: Tensor, band: Tensor, vectors: Tensor, is_real: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the final states, of shape (documents, units, width), and each layer's attention weights.

        `features` and `band` are as in `GapFeatures`, for several documents. `vectors` has shape
        (documents, units, dimension), and may be all zero. `is_real`, of (documents, units), is False for padding.
        """
        n_units = features.shape[1]
        narrowed = self.read_vectors(vectors * self.shape.dimension**0.5 / _VECTOR_DIVISOR)
        cues = self.mix_vectors(narrowed.transpose(1, 2))
        states = self.read_features(features) + cues[..., :n_units].transpose(1, 2)
        bias = self._attention_bias(band, is_real)
        attention_by_layer = []
        for block in self.blocks:
            states, attention = block(states, bias)
            attention_by_layer.append(attention)
        return self.final_norm(states), attention_by_layer

    @torch.inference_mode()
    def probabilities(self, features: GapFeatures, vectors: np.ndarray | None) -> np.ndarray:
        """Return the probability of a boundary in each window around each gap, of shape (units, window widths).

        If the features are of several documents, the result has a first axis for them too.
        """
        n_units = features.values.shape[-2]
        chunks = []
        for start in range(0, n_units, _CHUNK_UNITS):
            context = self._with_context(start, start + _CHUNK_UNITS)
            states, _ = self._run_on_units(features, vectors, context)
            offset = start - context.start
            logits = self.boundaries(states[:, offset : offset + _CHUNK_UNITS])
            chunks.append(logits.sigmoid().numpy())
        return np.concatenate(chunks, axis=1).reshape(*features.values.shape[:-1], -1)

    @torch.inference_mode()
    def attention(
        self, features: GapFeatures, vectors: np.ndarray | None, start: int, end: int
    ) -> tuple[int, np.ndarray]:
        """Return the attention among one document's units `start` to `end` and their context.

        The result is the index of the first unit covered, and the heads' mean weights, of shape (layers, units, units).
        """
        context = self._with_context(start, end)
        _, attention_by_layer = self._run_on_units(features, vectors, context)
        return context.start, torch.cat(attention_by_layer).mean(dim=1).numpy()

    def _attention_bias(self, band: Tensor, is_real: Tensor) -> Tensor:
        """Build what is added to the attention logits, of shape (documents, heads, units, units)."""
        similarity_bias = (band @ self.likeness_bias * _SIMILARITY_BIAS_SCALE).permute(0, 3, 1, 2)
        banded_bias = similarity_bias + self.distance_bias[:, None]
        if self.shape.patterns:
            banded_bias = banded_bias + _fixed_patterns(band, self.shape.heads)
        padding_bias = torch.where(is_real, 0.0, _BLOCKED)[:, None, None, :]
        return _band_to_matrix(banded_bias) + padding_bias

    def _with_context(self, start: int, end: int) -> slice:
        """Widen a range of units by all that the layers can see, so that it gets the same result as in the whole."""
        margin = self.shape.layers * ATTENTION_RADIUS + _CUE_RADIUS
        return slice(max(0, start - margin), end + margin)

    def _run_on_units(
        self, features: GapFeatures, vectors: np.ndarray | None, units: slice
    ) -> tuple[Tensor, list[Tensor]]:
        """Call `forward` on a range of units, from the arrays of one document or of several."""
        values = features.values[..., units, :]
        band = features.band[..., units, :, :]
        if vectors is None:
            visible_vectors = np.zeros((*values.shape[:-1], self.shape.dimension))
        else:
            visible_vectors = vectors[..., units, :]

        inputs = [values, band, visible_vectors]
        is_one_document = values.ndim == 2
        if is_one_document:
            inputs = [array[None] for array in inputs]
        tensors = [torch.tensor(array, dtype=torch.float32) for array in inputs]
        is_real = torch.ones(tensors[0].shape[:2], dtype=torch.bool)
        return self(*tensors, is_real)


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
    padded = nn.functional.pad(banded, (0, n_units), value=_BLOCKED)
    # Read again with rows one shorter, each row lies one place further to the right than the row above.
    skewed = padded.flatten(2)[..., :-n_units].unflatten(2, (n_units, -1))
    return skewed[..., ATTENTION_RADIUS : ATTENTION_RADIUS + n_units]


def _fixed_patterns(band: Tensor, n_heads: int) -> Tensor:
    """Build a bias that holds three heads to fixed patterns (Li et al. 2022). Shape (documents, heads, units, band)."""
    offsets = torch.arange(-ATTENTION_RADIUS, ATTENTION_RADIUS + 1).expand(band.shape[:3])
    previous_unit = offsets == -1
    next_unit = offsets == 1
    shares_a_word = band[..., 1] > _SHARED_WORD_SIMILARITY
    allowed_by_head = [previous_unit, next_unit, shares_a_word]
    while len(allowed_by_head) < n_heads:
        allowed_by_head.append(torch.ones_like(previous_unit))
    bias_if_forbidden = torch.where(offsets == 0, _SELF_AS_LAST_RESORT, _BLOCKED)[:, None]
    return torch.where(torch.stack(allowed_by_head, dim=1), 0.0, bias_if_forbidden)
