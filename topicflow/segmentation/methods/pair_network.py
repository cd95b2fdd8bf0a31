"""The pair classifier: shared layers over each side's vector, and heads on the pair.

Files of weights hold the names of the layers and of `PairShape`'s fields, so those names must stay.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

# The size of the shared layer: small, since users train on few documents. Stored weights depend on it.
_WIDTH = 96

# Heavy dropout, for the same reason.
_DROPOUT = 0.3

# Unit vectors are rescaled so that their components are about one over this, whatever the dimension.
_VECTOR_DIVISOR = 4

# Cosines span a narrow range. Stretching them lets one weight near 1 turn them into useful logits.
_COSINE_SCALE = 10


@dataclass(frozen=True)
class PairShape:
    """What is stored beside a pair classifier's weights.

    Attributes:
        encoder: Identifies the encoder whose vectors it was trained on.
        dimension: The size of those vectors.
        labels: The number of topic labels that it was taught.
        threshold: The log-odds of a change that a cut must exceed.

    """

    encoder: str
    dimension: int
    labels: int = 0
    threshold: float = 0.0


class PairNetwork(nn.Module):
    """A Siamese network that tells whether two passages share a topic."""

    def __init__(self, shape: PairShape) -> None:
        super().__init__()
        self.shape = shape
        self.shared = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(shape.dimension, _WIDTH), nn.Tanh())
        self.pair_heads = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(3 * _WIDTH, 2))
        # Reads the encoder's own cosine similarity, which carries over to subjects that the training text lacks.
        self.likeness = nn.Linear(1, 2)
        self.label_head = nn.Linear(_WIDTH, max(1, shape.labels))

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Classify pairs of unit vectors, each side of shape (pairs, dimension).

        Returns logits of shape (pairs, 2), that the two share a topic and that the right follows the left; and
        logits of the left one's topic label, of shape (pairs, labels).
        """
        left_state = self._encode(left)
        right_state = self._encode(right)
        cosines = (left * right).sum(-1, keepdim=True)
        cosine_logits = self.likeness(_COSINE_SCALE * cosines)
        pair_features = torch.cat([left_state, right_state, (left_state - right_state).abs()], dim=-1)
        pair_logits = self.pair_heads(pair_features) + cosine_logits
        return pair_logits, self.label_head(left_state)

    @torch.inference_mode()
    def change_log_odds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the log-odds that each pair differs in topic: shape (pairs,), from sides of (pairs, dimension)."""
        pair_logits, _ = self(torch.tensor(left, dtype=torch.float32), torch.tensor(right, dtype=torch.float32))
        same_topic_logits = pair_logits[:, 0].numpy()
        return -same_topic_logits

    def _encode(self, vectors: Tensor) -> Tensor:
        """Pass one side's vectors through the shared layer."""
        return self.shared(vectors * self.shape.dimension**0.5 / _VECTOR_DIVISOR)
