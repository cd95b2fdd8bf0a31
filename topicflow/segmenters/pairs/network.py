"""Shared layers over each side's vector, and heads on the pair."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

_WIDTH = 96


@dataclass(frozen=True)
class PairShape:
    """`labels` counts the topic labels. A cut needs log-odds of a change above `threshold`."""

    encoder: str
    dimension: int
    labels: int = 0
    threshold: float = 0.0


class PairNetwork(nn.Module):
    def __init__(self, shape: PairShape) -> None:
        super().__init__()
        self.shape = shape
        self.shared = nn.Sequential(nn.Dropout(0.3), nn.Linear(shape.dimension, _WIDTH), nn.Tanh())
        self.pair_heads = nn.Sequential(nn.Dropout(0.3), nn.Linear(3 * _WIDTH, 2))
        self.likeness = nn.Linear(1, 2)
        self.label_head = nn.Linear(_WIDTH, max(1, shape.labels))

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Logits that the two share a topic and that one follows the other; and logits of the left one's label."""
        u, v = (self.shared(side * self.shape.dimension**0.5 / 4) for side in (left, right))
        # The encoder's own cosine carries over to subjects that the training text lacks.
        plain = self.likeness(10 * (left * right).sum(-1, keepdim=True))
        return self.pair_heads(torch.cat([u, v, (u - v).abs()], dim=-1)) + plain, self.label_head(u)

    def change(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return -self(*(torch.tensor(side, dtype=torch.float32) for side in (left, right)))[0][:, 0].numpy()
