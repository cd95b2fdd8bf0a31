"""The default segmenter: a small trained transformer that attends across neighbouring sentences."""

from pathlib import Path
from typing import Any

import numpy as np

from topicflow.segmenters.attention.expected_error import WIDTHS, decode, with_odds
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.layout import layout_odds
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.weights import Trained


class AttentionSegmenter(Trained):
    method, shipped = "attention", Path(__file__).with_name("weights.safetensors")

    def _build(self) -> Any:
        from topicflow.segmenters.attention.network import Network, Shape

        return Network(Shape(**self.shape))

    def cut(self, units: Units, limits: Limits) -> Cuts:
        probabilities = self.network.probabilities(gap_features(units), self.readable_vectors(units))
        probabilities[:, 0] = with_odds(np.clip(probabilities[:, 0], 1e-3, 1 - 1e-6), layout_odds(units.texts))
        return decode(probabilities, WIDTHS, units.tokens, limits)

    def readable_vectors(self, units: Units) -> np.ndarray | None:
        """Another encoder's vectors lie in another space, so the network then goes by the neutral features alone."""
        return units.vectors if units.encoder == self.shape["encoder"] else None
