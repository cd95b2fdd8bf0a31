"""Segmenters that users train: each asks of the two sides of a gap whether they share a topic."""

from typing import Any, ClassVar

import numpy as np
from scipy.ndimage import maximum_filter1d

from topicflow.arrays import unit_rows
from topicflow.errors import ConfigError
from topicflow.segmenters.decoding import cuts_by_margin
from topicflow.segmenters.layout import paragraph_starts
from topicflow.segmenters.likeness import sides
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.weights import Trained


class PairSegmenter(Trained):
    # How many units make a side.
    span: ClassVar[int]

    def _build(self) -> Any:
        from topicflow.segmenters.pairs.network import PairNetwork, PairShape

        return PairNetwork(PairShape(**self.shape))

    def cut(self, units: Units, limits: Limits) -> Cuts:
        if units.encoder != self.shape["encoder"]:
            raise ConfigError(f"{self.weights} was trained with another encoder. Use that one, or train again.")
        margins = change_scores(self.network, units, self.span) - self.shape["threshold"] + np.log(limits.granularity)
        return cuts_by_margin(margins, units.tokens, limits)


class SiameseSegmenter(PairSegmenter):
    """In the style of Lee et al. 2023: adjacent sentences, with heads for same topic, next sentence and topic label."""

    method, span = "siamese", 1


class TopicalChangeSegmenter(PairSegmenter):
    """In the style of Aumiller et al. 2021: adjacent paragraphs, or runs of sentences where a text has none."""

    method, span = "topical-change", 4


def change_scores(network: Any, units: Units, span: int) -> np.ndarray:
    """For each unit, the log-odds that the topic changes before it; very low where no cut may fall."""
    scores = np.full(len(units), -20.0)
    if span > 1 and (starts := paragraph_starts(units.texts)) is not None:
        paragraphs = unit_rows(np.add.reduceat(units.vectors, [0, *np.flatnonzero(starts)]))
        scores[starts] = network.change(paragraphs[:-1], paragraphs[1:])
        return scores
    scores[1:] = network.change(*(unit_rows(side[1:]) for side in sides(units.vectors, span)))
    # Overlapping runs see one change several times, so only the clearest view of it counts.
    return scores - 20 * (scores < maximum_filter1d(scores, 2 * span - 1))
