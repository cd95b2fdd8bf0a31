"""Boundary evidence from a video's frames, by cross-modal attention in the style of Xing et al. 2024.

Each sentence attends to the frames that are on screen while it is spoken. Where the results of two sentences differ,
the picture has changed. That counts for a cut as far as this recording's changes agree with its text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax

from topicflow.errors import ConfigError
from topicflow.readers.recordings.frames import Frames
from topicflow.segmentation.methods.protocol import Units
from topicflow.support.arrays import unit_rows

# Files of adapted weights hold tensors whose names begin with this.
PICTURE_PREFIX = "picture."

# A shorter distance between unit vectors is no change of picture.
_MIN_CHANGE = 0.05

# In moving footage every sentence differs from the last, so a change must also be this many times the lower quartile.
_CHANGE_OVER_USUAL = 3

# The shares of a recording's boundaries at which its picture might change. Each is equally likely beforehand,
_COUPLINGS = np.array([0.5, 0.65, 0.8, 0.95])
# and this is the chance that the picture has nothing to do with the subject.
_CHANCE_OF_UNRELATED = 0.5


@dataclass(frozen=True)
class FrameAttention:
    """The attention of sentences over frames. With no learned `tensors`, a frame counts for its time on screen.

    Attributes:
        tensors: `query` is (text dimension, width), `key` and `value_in` are (frame dimension, width), and `value_out`
            is the reverse. `encoder` is the bytes of the text encoder's fingerprint.
    """

    tensors: Mapping[str, np.ndarray]

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray]) -> "FrameAttention":
        """Pick the picture's tensors out of a file's."""
        names = [name for name in tensors if name.startswith(PICTURE_PREFIX)]
        return cls({name.removeprefix(PICTURE_PREFIX): tensors[name] for name in names})

    def attend(self, sentence: np.ndarray, frames: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return a sentence's attention-weighted mean of (frames, dimension) vectors, with these shares of its time."""
        if not self.tensors:
            return shares @ frames
        weights = softmax(attention_logits(self.tensors, sentence, frames) + np.log(shares))
        return weights @ frame_values(self.tensors, frames)

    def seen(self, units: Units, frames: Frames) -> np.ndarray:
        """Return each sentence's attended frame, as unit vectors of shape (units, frame dimension)."""
        if self.tensors:
            self._check_fits(units, frames)
        seen = []
        for vector, (shown, shares) in zip(units.vectors, frames_by_unit(units, frames), strict=True):
            seen.append(self.attend(vector, frames.vectors[shown], shares))
        return unit_rows(np.array(seen))

    def _check_fits(self, units: Units, frames: Frames) -> None:
        has_same_encoder = self.tensors["encoder"].tobytes().decode() == units.encoder
        if not has_same_encoder or len(self.tensors["key"]) != frames.vectors.shape[1]:
            raise ConfigError(
                "segment.weights were adapted to recordings with another encoder or vision model. "
                "Use the same ones, or leave the setting out."
            )


def attention_logits(tensors: Mapping[str, Any], sentences: Any, frames: Any) -> Any:
    """Return the scaled products of sentences' queries and frames' keys. It takes NumPy arrays or torch tensors."""
    queries = sentences @ tensors["query"]
    return ((frames @ tensors["key"]) * queries[..., None, :]).sum(-1) / queries.shape[-1] ** 0.5


def frame_values(tensors: Mapping[str, Any], frames: Any) -> Any:
    """Return the frames' value projections: their own vectors, with a learned correction of low rank."""
    return frames + frames @ tensors["value_in"] @ tensors["value_out"]


def frames_by_unit(units: Units, frames: Frames) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each unit's frames and their shares of its time. The last unit is taken to last a usual time."""
    starts = np.array(units.start_seconds, float)
    ends = np.append(starts[1:], starts[-1] + np.median(np.diff(starts)))
    return [frames.shown_during(start, end) for start, end in zip(starts, ends, strict=True)]


def has_usable_picture(units: Units) -> bool:
    """Tell whether a document has a picture that changes, and a time for each of several units."""
    has_times = units.start_seconds is not None and None not in units.start_seconds
    return units.frames is not None and len(units.frames) > 1 and has_times and len(units) > 1


def picture_changes(seen: np.ndarray) -> np.ndarray:
    """Return whether the picture changes before each unit. A change during a unit goes to its nearer end."""
    distances = np.append(0, np.linalg.norm(np.diff(seen, axis=0), axis=1))
    threshold = max(_MIN_CHANGE, _CHANGE_OVER_USUAL * np.quantile(distances[1:], 0.25))
    return (distances > threshold) & (distances == maximum_filter1d(distances, 3))


def picture_odds(is_change: np.ndarray, gap_probabilities: np.ndarray) -> np.ndarray:
    """Return the factor by which the picture multiplies each gap's odds, given the probabilities from the text.

    It is the ratio of the likelihoods at a boundary and elsewhere, averaged over how closely the picture may follow
    the subject. The text weighs those possibilities, so footage that changes at random is heeded less.
    """
    rate = is_change[1:].mean()
    if rate == 0:
        return np.ones(len(is_change))
    # Rows are the possibilities, of which the first is an unrelated picture.
    couplings = np.append(rate, np.maximum(_COUPLINGS, rate))[:, None]
    priors = np.append(_CHANCE_OF_UNRELATED, np.full(len(_COUPLINGS), (1 - _CHANCE_OF_UNRELATED) / len(_COUPLINGS)))
    boundary_rate = gap_probabilities[1:].mean()
    rates_elsewhere = np.clip((rate - couplings * boundary_rate) / (1 - boundary_rate), rate / 4, 1)
    at_boundary = np.where(is_change, couplings, 1 - couplings)
    elsewhere = np.where(is_change, rates_elsewhere, 1 - rates_elsewhere)

    likelihoods = gap_probabilities * at_boundary + (1 - gap_probabilities) * elsewhere
    # Each gap's own likelihood is left out, or it would count twice.
    log_likelihoods = np.log(likelihoods[:, 1:]).sum(axis=1, keepdims=True) - np.log(likelihoods)
    posteriors = softmax(np.log(priors)[:, None] + log_likelihoods, axis=0)
    return (posteriors * at_boundary).sum(axis=0) / (posteriors * elsewhere).sum(axis=0)
