"""The default segmenter: a small trained transformer that attends across neighbouring sentences.

`features` describes each gap, `network` turns that into probabilities of a boundary, and `expected_error` picks cuts.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from topicflow.segmenters.attention.expected_error import WINDOW_WIDTHS, decode, multiply_odds
from topicflow.segmenters.attention.features import stacked_features
from topicflow.segmenters.attention.network import Network, Shape
from topicflow.segmenters.layout import layout_odds
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.speech import speech_odds
from topicflow.segmenters.weights import TrainedSegmenter

# Away from the encoder and language that it was trained with, the network is surer than it should be.
_ODDS_WITH_ANOTHER_ENCODER = 0.5


class AttentionSegmenter(TrainedSegmenter):
    """Cuts where a trained transformer expects a change of topic. It comes with weights, and suits any encoder."""

    method = "attention"
    shipped = Path(__file__).with_name("weights.safetensors")
    released = (shipped,)

    @cached_property
    def network(self) -> Network:
        """The transformer."""
        return Network(Shape(**self.shape), self.tensors)

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        return self.cut_together([units], limits)[0]

    def cut_together(self, documents: Sequence[Units], limits: Limits) -> list[Cuts]:
        """Segment several documents in one pass. They must share an encoder and a number of units."""
        if self.readable_vectors(documents[0]) is None:
            vectors = None
            encoder_odds = _ODDS_WITH_ANOTHER_ENCODER
        else:
            vectors = np.stack([units.vectors for units in documents])
            encoder_odds = 1.0
        all_probabilities = self.network.probabilities(stacked_features(documents), vectors)
        all_probabilities = multiply_odds(all_probabilities, encoder_odds)

        all_cuts = []
        for units, probabilities in zip(documents, all_probabilities, strict=True):
            prior_odds = layout_odds(units.texts) * speech_odds(units)
            all_cuts.append(decode(probabilities, WINDOW_WIDTHS, units.tokens, limits, prior_odds))
        return all_cuts

    def readable_vectors(self, units: Units) -> np.ndarray | None:
        """Return the units' vectors if the network was trained with their encoder, and otherwise None.

        Another encoder's vectors lie in another space, so the network then goes by the gap features alone.
        """
        if units.encoder == self.shape["encoder"]:
            return units.vectors
        return None
