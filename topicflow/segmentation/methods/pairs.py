"""Pair classifier segmenters, `siamese` and `topical-change`, which tell whether a gap parts two topics."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.ndimage import maximum_filter1d

from topicflow.errors import ConfigError
from topicflow.segmentation.methods.decoding import cuts_by_margin
from topicflow.segmentation.methods.layout import paragraph_starts
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units, window_sums
from topicflow.segmentation.methods.weights import TrainedSegmenter
from topicflow.support.arrays import unit_rows

# Log-odds far below any threshold, for gaps that should be cut only if a limit demands it.
_RULED_OUT = -20.0


class PairSegmenter(TrainedSegmenter):
    """The base of the segmenters that cut where a pair classifier's score passes a trained threshold."""

    # How many units make one side of a gap.
    span: ClassVar[int]

    @cached_property
    def network(self) -> Any:
        """The torch network, loaded when it is first needed and ready for inference."""
        import torch

        from topicflow.segmentation.methods.pair_network import PairNetwork, PairShape

        # Building the layers draws random numbers, which must not disturb the caller's.
        with torch.random.fork_rng(devices=[]):
            network = PairNetwork(PairShape(**self.shape))
        network.load_state_dict({name: torch.tensor(array) for name, array in self.tensors.items()})
        return network.eval()

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits. Its vectors must be from the encoder used in training."""
        if units.encoder != self.shape["encoder"]:
            raise ConfigError(f"{self.weights} was trained with another encoder. Use that one, or train again.")
        scores = change_scores(self.network, units, self.span)
        margins = scores - self.shape["threshold"] + np.log(limits.granularity)
        return cuts_by_margin(margins, units.tokens, limits)


class SiameseSegmenter(PairSegmenter):
    """Compares adjacent sentences, in the style of Lee et al. 2023.

    It is trained with three heads: same topic, next sentence and topic label.
    """

    method = "siamese"
    span = 1


class TopicalChangeSegmenter(PairSegmenter):
    """Compares adjacent paragraphs, in the style of Aumiller et al. 2021.

    In a text without paragraphs, runs of sentences stand in for them.
    """

    method = "topical-change"
    span = 4


def change_scores(network: Any, units: Units, span: int) -> np.ndarray:
    """Return the log-odds that the topic changes before each unit, of shape (units,).

    With a `span` above 1, a text in paragraphs is scored only between them.
    """
    starts = paragraph_starts(units.texts) if span > 1 else None
    if starts is not None:
        return _scores_between_paragraphs(network, units.vectors, starts)
    return _scores_between_windows(network, units.vectors, span)


def _scores_between_paragraphs(network: Any, vectors: np.ndarray, starts_paragraph: np.ndarray) -> np.ndarray:
    """Score each paragraph break by the centroids of the paragraphs around it, and rule out the other gaps."""
    first_units = [0, *np.flatnonzero(starts_paragraph)]
    centroids = unit_rows(np.add.reduceat(vectors, first_units))
    scores = np.full(len(vectors), _RULED_OUT)
    scores[starts_paragraph] = network.change_log_odds(centroids[:-1], centroids[1:])
    return scores


def _scores_between_windows(network: Any, vectors: np.ndarray, span: int) -> np.ndarray:
    """Score each gap by the centroids of the `span` units on either side."""
    before, after = window_sums(vectors, span)
    scores = np.full(len(vectors), _RULED_OUT)
    scores[1:] = network.change_log_odds(unit_rows(before[1:]), unit_rows(after[1:]))
    # Overlapping windows see one change several times, so only the highest score among them counts.
    is_below_neighbour = scores < maximum_filter1d(scores, 2 * span - 1)
    scores[is_below_neighbour] += _RULED_OUT
    return scores
