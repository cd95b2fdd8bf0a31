"""The wording networks: small convolutions along a document, which find boundaries with no encoder.

They need no embeddings, so they can be trained on much more text than the transformer.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from topicflow.segmenters.attention.wording import Wording
from topicflow.segmenters.similarity import pad_units

# Each layer reads a unit and the two that lie this far from it. Trained weights have one layer for each.
DILATIONS = (1, 1, 3, 9)

# How far the layers see together, and so how much padding a document needs at each end.
MARGIN = sum(DILATIONS)

# Scaled down, cues are learned more slowly than the features, which carry over better to other kinds of text.
_CUE_SCALE = 0.25


@dataclass(frozen=True)
class WordingNetworks:
    """Several trained wording networks that share a vocabulary.

    Attributes:
        vocabulary: The sorted hashes of the known cues. The first is 0, which stands for any other.
        tensors: The weights by name, each with a first axis of networks.

    """

    vocabulary: np.ndarray
    tensors: Mapping[str, np.ndarray]

    def log_odds(self, wording: Wording) -> np.ndarray:
        """Return each network's log-odds of a boundary, of shape (networks, units, window widths)."""
        padded = partial(pad_units, before=MARGIN, after=MARGIN)
        ids_by_slot = padded(cue_ids(self.vocabulary, wording.cues)).T
        cue_vectors = sum(self.tensors["cues"].take(ids, axis=1) for ids in ids_by_slot)
        features = np.hstack([wording.text, wording.paragraphs, wording.speakers])
        is_real = np.ones((len(features), 1), np.float32)
        return run_layers(self.tensors, cue_vectors, padded(features), padded(is_real))


def cue_ids(vocabulary: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return each cue's index in the vocabulary, or 0 if it is not there."""
    ids = np.searchsorted(vocabulary, hashes) % len(vocabulary)
    return np.where(vocabulary[ids] == hashes, ids, 0)


def run_layers(tensors: Mapping[str, Any], cue_vectors: Any, features: Any, is_real: Any) -> Any:
    """Return the log-odds for every unit but the `MARGIN` at each end. It takes NumPy arrays or torch tensors.

    Each input has a row for each unit. `is_real` has one column, which is 0 for the padding around a document.
    """
    of_cues = _CUE_SCALE * cue_vectors @ tensors["read_cues"]
    states = features @ tensors["read_features"] + of_cues + tensors["read_bias"]
    states = states.clip(min=0) * is_real
    for layer, dilation in enumerate(DILATIONS):
        before = states[..., : -2 * dilation, :]
        after = states[..., 2 * dilation :, :]
        states = states[..., dilation:-dilation, :]
        is_real = is_real[dilation:-dilation]
        change = before @ tensors[f"before.{layer}"] + states @ tensors[f"here.{layer}"]
        change = change + after @ tensors[f"after.{layer}"] + tensors[f"bias.{layer}"]
        states = states + change.clip(min=0) * is_real
    return states @ tensors["output"] + tensors["output_bias"]
