"""The default segmenter: a small transformer over neighbouring sentences, in an ensemble with lexical networks.

`features` and `cues` describe each gap, and `network` turns that into the odds of a boundary. If the weights have an
`ensemble`, it combines those odds with the `wording` networks'; weights trained from scratch have none. A recording's
`picture` adds its evidence. Then `expected_error` picks the cuts.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from topicflow.segmentation.methods.attention.cues import speech_odds
from topicflow.segmentation.methods.attention.ensemble import Ensemble, transformer_tensors
from topicflow.segmentation.methods.attention.expected_error import (
    ENSEMBLE_THRESHOLDS,
    TRANSFORMER_THRESHOLDS,
    GapOdds,
    decode,
)
from topicflow.segmentation.methods.attention.network import Network, Shape
from topicflow.segmentation.methods.attention.picture import (
    FrameAttention,
    has_usable_picture,
    picture_changes,
    picture_odds,
)
from topicflow.segmentation.methods.attention.wording import read_wordings
from topicflow.segmentation.methods.layout import ensemble_layout_odds, layout_odds
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units
from topicflow.segmentation.methods.weights import TrainedSegmenter

# Away from the encoder and language that it was trained with, the transformer is surer than it should be.
_ODDS_WITH_ANOTHER_ENCODER = 0.5


class AttentionSegmenter(TrainedSegmenter):
    """Cuts where trained networks expect a change of topic. It comes with weights, and suits any encoder."""

    method = "attention"
    shipped = Path(__file__).with_name("weights.safetensors")

    @cached_property
    def network(self) -> Network:
        """The transformer."""
        return Network(Shape(**self.shape), transformer_tensors(self.tensors))

    @cached_property
    def ensemble(self) -> Ensemble | None:
        """The networks that join the transformer, if the weights have any."""
        return Ensemble.from_tensors(self.tensors)

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        return decode(self.gap_odds(units), units.tokens, limits)

    def cut_together(self, documents: Sequence[Units], limits: Limits) -> list[Cuts]:
        """Segment several documents in one pass. They must share an encoder and a number of units."""
        all_cuts = []
        for units, odds in zip(documents, self._odds_from_text(documents), strict=True):
            all_cuts.append(decode(self._with_picture(units, odds), units.tokens, limits))
        return all_cuts

    def gap_odds(self, units: Units) -> GapOdds:
        """Return the odds of a boundary at each gap of a document of two units or more, ready for `decode`."""
        return self._with_picture(units, self._odds_from_text([units])[0])

    def _with_picture(self, units: Units, odds: GapOdds) -> GapOdds:
        """Add the evidence of a recording's picture, if the document has one."""
        if units.frames is None or not has_usable_picture(units):
            return odds
        seen = FrameAttention.from_tensors(self.tensors).seen(units, units.frames)
        gap_probabilities = expit(odds.log_odds[:, 0] + np.log(odds.factors))
        return replace(odds, factors=odds.factors * picture_odds(picture_changes(seen), gap_probabilities))

    def _odds_from_text(self, documents: Sequence[Units]) -> list[GapOdds]:
        """Return the odds that the networks, the layout and the pauses give, for documents of one length."""
        read_vectors = self.network.readable_vectors(documents[0]) is not None
        by_transformer = self.network.run(documents)
        all_odds = []
        if self.ensemble:
            for units, log_odds, wording in zip(documents, by_transformer, read_wordings(documents), strict=True):
                improved = self.ensemble.log_odds(units, log_odds, wording, read_vectors=read_vectors)
                factors = ensemble_layout_odds(units) * speech_odds(units)
                all_odds.append(GapOdds(improved, factors, ENSEMBLE_THRESHOLDS))
            return all_odds

        if not read_vectors:
            by_transformer = by_transformer + np.log(_ODDS_WITH_ANOTHER_ENCODER)
        for units, log_odds in zip(documents, by_transformer, strict=True):
            factors = layout_odds(units.texts) * speech_odds(units)
            all_odds.append(GapOdds(log_odds, factors, TRANSFORMER_THRESHOLDS))
        return all_odds
