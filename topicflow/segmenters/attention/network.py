"""A small transformer over a document's units. Attention is local, so its cost is linear in the length."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from topicflow.segmenters.attention.expected_error import WIDTHS
from topicflow.segmenters.attention.features import SPAN, GapFeatures

_CHUNK = 192
_BLOCKED = -1e4


@dataclass(frozen=True)
class Shape:
    """`encoder` is the identity of the one encoder whose raw vectors the network may read."""

    features: int
    encoder: str
    dimension: int
    width: int = 64
    layers: int = 3
    heads: int = 4
    neck: int = 16
    patterns: bool = False


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.before_attention, self.before_mixing = nn.LayerNorm(width), nn.LayerNorm(width)
        self.queries_keys_values, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mixing = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.dropout = nn.Dropout(0.1)

    def forward(self, states: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.queries_keys_values(self.before_attention(states)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        weights = (queries * queries.shape[-1] ** -0.5 @ keys.transpose(-1, -2) + bias).softmax(-1)
        states = states + self.dropout(self.output((weights @ values).transpose(1, 2).flatten(2)))
        return states + self.dropout(self.mixing(self.before_mixing(states))), weights


class Network(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.read_features = nn.Sequential(nn.Linear(shape.features, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        # A narrow neck, so that it learns cues such as greetings and not the subjects of its training text.
        self.read_vectors = nn.Linear(shape.dimension, shape.neck, bias=False)
        self.mix_vectors = nn.Conv1d(shape.neck, width, 4, padding=2, bias=False)
        # Heads start out looking behind and ahead, near and far.
        offsets = torch.arange(-SPAN, SPAN + 1)
        starts = [
            -offsets.abs() / 2 ** (1 + 2 * (h // 2)) - 3 * ((offsets < 0) ^ (h % 2 == 0)) for h in range(shape.heads)
        ]
        self.distance_bias = nn.Parameter(torch.stack(starts))
        self.likeness_bias = nn.Parameter(torch.zeros(2, shape.heads))
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.final_norm, self.boundaries = nn.LayerNorm(width), nn.Linear(width, len(WIDTHS))

    def forward(self, features: Tensor, band: Tensor, vectors: Tensor, real: Tensor) -> tuple[Tensor, list[Tensor]]:
        """States of shape (documents, units, width), and each layer's attention.

        `real` is False for padding; `vectors` may be all zero.
        """
        n = features.shape[1]
        cues = self.mix_vectors(self.read_vectors(vectors * self.shape.dimension**0.5 / 4).transpose(1, 2))
        states = self.read_features(features) + cues[..., :n].transpose(1, 2)
        bias, attention = self._bias(band, real), []
        for block in self.blocks:
            states, weights = block(states, bias)
            attention.append(weights)
        return self.final_norm(states), attention

    def _bias(self, band: Tensor, real: Tensor) -> Tensor:
        banded = (band @ self.likeness_bias * 4).permute(0, 3, 1, 2) + self.distance_bias[:, None]
        if self.shape.patterns:
            banded = banded + _fixed_patterns(band, self.shape.heads)
        # Rows of the band, each padded and then read with a stride one shorter, line up as the full matrix.
        n = band.shape[1]
        skewed = nn.functional.pad(banded, (0, n), value=_BLOCKED).flatten(2)[..., :-n].unflatten(2, (n, -1))
        return skewed[..., SPAN : SPAN + n] + _BLOCKED * ~real[:, None, None, :]

    @torch.inference_mode()
    def probabilities(self, found: GapFeatures, vectors: np.ndarray | None) -> np.ndarray:
        """Of shape (units, widths). If the features are of several documents, so is the result."""
        parts = []
        for start in range(0, found.values.shape[-2], _CHUNK):
            low, states, _ = self._around(found, vectors, start, start + _CHUNK)
            parts.append(self.boundaries(states[:, start - low : start - low + _CHUNK]).sigmoid().numpy())
        return np.concatenate(parts, axis=1).reshape(*found.values.shape[:-1], -1)

    @torch.inference_mode()
    def attention(self, found: GapFeatures, vectors: np.ndarray | None, start: int, end: int) -> tuple[int, np.ndarray]:
        """Around units start to end: the first one covered, and the heads' mean of shape (layers, units, units)."""
        low, _, layers = self._around(found, vectors, start, end)
        return low, torch.cat(layers).mean(dim=1).numpy()

    def _around(
        self, found: GapFeatures, vectors: np.ndarray | None, start: int, end: int
    ) -> tuple[int, Tensor, list[Tensor]]:
        """With a margin of more than the layers can see, so that parts leave no seams."""
        margin = self.shape.layers * SPAN + 2
        rows = slice(max(0, start - margin), end + margin)
        values, band = found.values[..., rows, :], found.band[..., rows, :, :]
        own = np.zeros((*values.shape[:-1], self.shape.dimension)) if vectors is None else vectors[..., rows, :]
        parts = (part if values.ndim == 3 else part[None] for part in (values, band, own))
        tensors = [torch.tensor(part, dtype=torch.float32) for part in parts]
        states, attention = self(*tensors, torch.ones(tensors[0].shape[:2], dtype=torch.bool))
        return rows.start, states, attention


def _fixed_patterns(band: Tensor, heads: int) -> Tensor:
    """After Li et al. 2022: one head sees only the previous unit, one the next, one those that share a word."""
    offsets = torch.arange(-SPAN, SPAN + 1).expand(band.shape[:3])
    allowed = [offsets == -1, offsets == 1, band[..., 1] > 0.15, *[offsets <= SPAN] * (heads - 3)]
    # A unit with nothing to look at falls back on itself.
    return torch.where(torch.stack(allowed, dim=1), 0.0, torch.where(offsets == 0, -30.0, _BLOCKED)[:, None])
