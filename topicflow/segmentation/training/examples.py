"""The attention network's training examples as tensors, and random batches of them.

The training loop that the attention segmenter's networks share.
"""

# JOINED

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from topicflow.segmentation.methods.attention.expected_error import WINDOW_WIDTHS
from topicflow.segmentation.methods.attention.features import gap_features
from topicflow.segmentation.training.assembly import LabelledDocument

# A batch holds about this many units, whatever its documents' length, so that steps cost about the same.
UNITS_PER_BATCH = 300

# A longer document is cropped to this many units, since attention in training costs the square of the length.
_CROP_UNITS = 96

# A document is drawn in proportion to its length to this power: between one vote a document and one a unit.
_LENGTH_EXPONENT = 0.7

# In order of length, a batch reaches one such part of the corpus to each side. More parts need less padding.
_LENGTH_BANDS = 20

# Allows for the padding of each document when a batch's size is worked out.
_PADDING_ALLOWANCE = 4

# The rate rises over this share of the schedule, so that the first noisy gradients do no harm.
_WARM_UP_SHARE = 0.1

# The schedule is this much longer than the run, so that even a run of one step has a warm-up to be in.
_EXTRA_SCHEDULE_STEPS = 20

# Keeps the weights small. Higher fits the training corpora less closely.
_WEIGHT_DECAY = 0.1

# Gradients are clipped to this norm, so that one odd batch cannot undo the rest.
_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Example:
    """One training document, as tensors with a row for each unit. In a batch, each gains a first axis of documents.

    Attributes:
        features: The gap features, of shape (units, features).
        band: The similarities between nearby units, as in `GapFeatures`.
        vectors: The embeddings, of shape (units, dimension). They are zero for a simulated encoder.
        targets: Whether each window around each gap holds a boundary, of shape (units, window widths).
        segment_ids: The number of each unit's segment.
        follows: Whether each unit came right after the previous one in its source.
        is_shuffled: Whether the document was put out of order; the same for all its units.
        is_real: False for the padding in a batch.

    """

    features: Tensor
    band: Tensor
    vectors: Tensor
    targets: Tensor
    segment_ids: Tensor
    follows: Tensor
    is_shuffled: Tensor
    is_real: Tensor

    def __len__(self) -> int:
        return len(self.features)


def make_example(document: LabelledDocument) -> Example:
    """Compute an assembled document's features and targets."""
    units = document.units
    features = gap_features(units)
    vectors = units.vectors if units.encoder else np.zeros_like(units.vectors)
    is_boundary = np.isin(np.arange(len(units)), document.boundaries)
    # All examples stay in memory, so the large tensors are kept at half precision.
    return Example(
        features=torch.tensor(features.values, dtype=torch.float16),
        band=torch.tensor(features.band, dtype=torch.float16),
        vectors=torch.tensor(vectors, dtype=torch.float16),
        targets=torch.tensor(window_targets(len(units), document.boundaries)),
        segment_ids=torch.tensor(is_boundary.cumsum()),
        follows=torch.tensor(document.follows),
        is_shuffled=torch.full((len(units),), document.shuffled),
        is_real=torch.ones(len(units), dtype=torch.bool),
    )


def window_targets(n_units: int, boundaries: list[int]) -> np.ndarray:
    """Say whether each window around each gap holds a boundary, in shape (units, window widths)."""
    is_boundary = np.isin(np.arange(n_units), boundaries)
    return np.column_stack([maximum_filter1d(is_boundary, width, mode="constant") for width in WINDOW_WIDTHS])


class BatchSampler:
    """Draws random batches from one corpus. A batch's documents have similar lengths, and so need little padding."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._examples = sorted(examples, key=len)
        self._cumulative_weights = list(accumulate(len(example) ** _LENGTH_EXPONENT for example in self._examples))

    def draw(self, rng: random.Random) -> Example:
        """Draw one batch of cropped and padded examples."""
        examples = self._examples
        (centre,) = rng.choices(range(len(examples)), cum_weights=self._cumulative_weights)
        radius = len(examples) // _LENGTH_BANDS
        of_similar_length = examples[max(0, centre - radius) : centre + radius + 1]
        padded_length = min(_CROP_UNITS, len(examples[centre]) + _PADDING_ALLOWANCE)
        chosen = rng.choices(of_similar_length, k=UNITS_PER_BATCH // padded_length)
        return _pad_and_stack([_random_crop(example, rng) for example in chosen])


def _random_crop(example: Example, rng: random.Random) -> Example:
    """Keep a random run of an example's units, or all of a short one."""
    # Drawn past both ends and then clamped, so that openings and endings are seen as often as the middle.
    start = rng.randint(-_CROP_UNITS // 2, len(example) - _CROP_UNITS // 2)
    start = max(0, min(start, len(example) - _CROP_UNITS))
    cropped = {name: tensor[start : start + _CROP_UNITS] for name, tensor in vars(example).items()}
    return Example(**cropped)


def _pad_and_stack(examples: Sequence[Example]) -> Example:
    """Make one batch of examples, padding the shorter ones with zeros."""
    stacked = {}
    for field in fields(Example):
        tensors = [getattr(example, field.name) for example in examples]
        stacked[field.name] = pad_sequence(tensors, batch_first=True)
    return Example(**stacked)


def minimise(
    step_loss: Callable[[], Tensor],
    parameters: Mapping[str, Tensor],
    steps: int,
    learning_rate: float,
    on_step: Callable[[], None],
) -> dict[str, np.ndarray]:
    """Lower the loss by AdamW, at a rate that peaks at `learning_rate`. Return the parameters by name, as arrays."""
    tensors = list(parameters.values())
    optimiser = torch.optim.AdamW(tensors, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps + _EXTRA_SCHEDULE_STEPS, pct_start=_WARM_UP_SHARE
    )
    for _ in range(steps):
        optimiser.zero_grad()
        step_loss().backward()
        torch.nn.utils.clip_grad_norm_(tensors, _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        on_step()
    return {name: tensor.detach().numpy() for name, tensor in parameters.items()}
