"""The default segmenter: a small trained transformer that attends across neighbouring sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.segmenters.attention.expected_error import WIDTHS, decode, with_odds
from topicflow.segmenters.attention.features import stacked_features
from topicflow.segmenters.layout import layout_odds, speech_odds
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.weights import Trained

# Away from the encoder and language that it was trained with, the network is surer than it should be.
_ODDS_WITH_ANOTHER_ENCODER = 0.5


class AttentionSegmenter(Trained):
    method, shipped = "attention", Path(__file__).with_name("weights.safetensors")

    def _build(self) -> Any:
        from topicflow.segmenters.attention.network import Network, Shape

        return Network(Shape(**self.shape))

    def cut(self, units: Units, limits: Limits) -> Cuts:
        return self.cut_together([units], limits)[0]

    def cut_together(self, documents: Sequence[Units], limits: Limits) -> list[Cuts]:
        """The documents have one encoder and the same number of units."""
        is_readable = self.readable_vectors(documents[0]) is not None
        vectors = np.stack([units.vectors for units in documents]) if is_readable else None
        probabilities = self.network.probabilities(stacked_features(documents), vectors)
        probabilities = with_odds(probabilities, 1.0 if is_readable else _ODDS_WITH_ANOTHER_ENCODER)
        return [
            decode(own, WIDTHS, units.tokens, limits, layout_odds(units.texts) * speech_odds(units))
            for own, units in zip(probabilities, documents, strict=True)
        ]

    def readable_vectors(self, units: Units) -> np.ndarray | None:
        """Another encoder's vectors lie in another space, so the network then goes by the neutral features alone."""
        return units.vectors if units.encoder == self.shape["encoder"] else None
