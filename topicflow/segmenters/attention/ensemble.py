"""The parts that a file of weights may hold beside the transformer: the wording networks and the combiner."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from topicflow.segmenters.attention.combiner import combine, combiner_features
from topicflow.segmenters.attention.length_prior import length_prior_shift
from topicflow.segmenters.attention.picture import PICTURE_PREFIX
from topicflow.segmenters.attention.wording import Wording
from topicflow.segmenters.attention.wording_network import WordingNetworks
from topicflow.segmenters.protocol import Units

# Files of weights hold these names, and others that begin with the two prefixes.
_VOCABULARY = "ensemble.vocabulary"
_WORDING_PREFIX = "ensemble.wording."
_COMBINER_PREFIX = "ensemble.combiner."
_USES_LENGTH_PRIOR = "ensemble.uses_length_prior"


@dataclass(frozen=True)
class Ensemble:
    """What joins the transformer in finding boundaries.

    Attributes:
        wording: The wording networks.
        combiner: The weights of the combiner.
        uses_length_prior: Whether the number of cuts is drawn towards the usual one for a document's length. Weights
            that were adapted to one kind of text have learned its own number.

    """

    wording: WordingNetworks
    combiner: Mapping[str, np.ndarray]
    uses_length_prior: bool

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray]) -> "Ensemble | None":
        """Pick the ensemble out of a file's tensors. Return None if the file holds a transformer alone."""
        if _VOCABULARY not in tensors:
            return None
        wording = WordingNetworks(tensors[_VOCABULARY], _with_prefix(tensors, _WORDING_PREFIX))
        return cls(wording, _with_prefix(tensors, _COMBINER_PREFIX), bool(tensors[_USES_LENGTH_PRIOR][0]))

    def as_tensors(self) -> dict[str, np.ndarray]:
        """Return the ensemble as a file holds it. The wording networks are large, so they have half precision."""
        tensors = {_VOCABULARY: self.wording.vocabulary, _USES_LENGTH_PRIOR: np.array([self.uses_length_prior])}
        for name, array in self.wording.tensors.items():
            tensors[_WORDING_PREFIX + name] = array.astype(np.float16)
        for name, array in self.combiner.items():
            tensors[_COMBINER_PREFIX + name] = array
        return tensors

    def log_odds(self, units: Units, transformer: np.ndarray, wording: Wording, *, read_vectors: bool) -> np.ndarray:
        """Improve the transformer's log-odds for one document. Both have shape (units, window widths)."""
        by_wording = self.wording.log_odds(wording).mean(axis=0)
        features = combiner_features(units, transformer, by_wording, read_vectors=read_vectors)
        log_odds = combine(self.combiner, features)
        if self.uses_length_prior:
            return log_odds + length_prior_shift(log_odds[:, 0], units.texts)
        return log_odds


def transformer_tensors(tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a file's tensors without the ensemble's or the picture's."""
    return {name: array for name, array in tensors.items() if not name.startswith(("ensemble.", PICTURE_PREFIX))}


def _with_prefix(tensors: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(prefix): array.astype(np.float32)
        for name, array in tensors.items()
        if name.startswith(prefix)
    }
