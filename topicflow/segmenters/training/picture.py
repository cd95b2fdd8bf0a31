"""Adapting the attention over frames to unlabelled recordings, with the two contrastive losses of Xing et al. 2024."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from topicflow.media.frames import Frames
from topicflow.segmenters.attention.picture import attention_logits, frame_values, frames_by_unit
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.training.optimising import minimise

# The width of queries and keys, and the rank of the values' correction. A few recordings cannot teach more.
_WIDTH = 32

# The usual temperature of contrastive losses.
_TEMPERATURE = 0.1

# A step reads this many sentences of one recording, so that telling recordings apart earns nothing,
_SENTENCES_PER_STEP = 32
# and draws this many frames of each, by their time on screen.
_FRAMES_PER_SENTENCE = 4

# High, because few weights are trained here, and for few steps.
_LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class WatchedTalk:
    """A recording's sentence vectors, its frames, and each sentence's frames with their shares of its time."""

    sentences: np.ndarray
    frames: Frames
    shown: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, units: Units) -> "WatchedTalk":
        """Pair the sentences of a recording that has a usable picture with their frames."""
        assert units.frames is not None
        return cls(units.vectors, units.frames, frames_by_unit(units, units.frames))


def info_nce(anchors: Tensor, positives: Tensor, is_alike: Tensor | None = None) -> Tensor:
    """Return the loss of finding each anchor's positive among all of them, but for those that `is_alike` excuses."""
    logits = normalize(anchors) @ normalize(positives).T / _TEMPERATURE
    targets = torch.arange(len(anchors))
    if is_alike is not None:
        logits = logits.masked_fill(is_alike & (targets[:, None] != targets), -torch.inf)
    return cross_entropy(logits, targets)


def contrastive_losses(tensors: dict[str, Tensor], talk: WatchedTalk, rng: np.random.Generator) -> Tensor:
    """Return two losses on some of a talk's sentences: among frames, and between sentences and what they see."""
    chosen = rng.permutation(len(talk.sentences))[:_SENTENCES_PER_STEP]
    drawn = np.array([rng.choice(talk.shown[unit][0], _FRAMES_PER_SENTENCE, p=talk.shown[unit][1]) for unit in chosen])
    sentences = torch.from_numpy(talk.sentences[chosen])
    frames = torch.from_numpy(talk.frames.vectors[drawn])
    values = frame_values(tensors, frames)
    seen = (attention_logits(tensors, sentences, frames).softmax(-1)[..., None] * values).sum(dim=1)

    # Sentences that are spoken over one frame are no rivals to each other.
    share_a_frame = torch.from_numpy((drawn[:, None, :, None] == drawn[None, :, None, :]).any(axis=(2, 3)))
    among_frames = info_nce(values[:, 0], values[:, 1], share_a_frame)
    # What all of a talk's frames or sentences have in common says nothing about which go together.
    queries = (sentences - sentences.mean(dim=0)) @ tensors["query"]
    across = info_nce(queries, (seen - seen.mean(dim=0)) @ tensors["key"], share_a_frame)
    return torch.stack([among_frames, across])


def initial_tensors(talk: WatchedTalk, seed: int) -> dict[str, Tensor]:
    """Draw weights under which a frame's value is its own vector, and attention goes almost wholly by time."""
    rng = np.random.default_rng(seed)
    text_dimension = talk.sentences.shape[1]
    frame_dimension = talk.frames.vectors.shape[1]
    arrays = {
        "query": rng.normal(0, text_dimension**-0.5, (text_dimension, _WIDTH)),
        "key": rng.normal(0, frame_dimension**-0.5, (frame_dimension, _WIDTH)),
        "value_in": rng.normal(0, frame_dimension**-0.5, (frame_dimension, _WIDTH)),
        "value_out": np.zeros((_WIDTH, frame_dimension)),
    }
    return {name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in arrays.items()}


def adapt_attention(
    talks: Sequence[WatchedTalk], steps: int, seed: int, on_step: Callable[[], None] = lambda: None
) -> dict[str, np.ndarray]:
    """Learn the attention's projections, and return them by name."""
    rng = np.random.default_rng(seed)
    tensors = initial_tensors(talks[0], seed)

    def step_loss() -> Tensor:
        return contrastive_losses(tensors, talks[int(rng.integers(len(talks)))], rng).sum()

    return minimise(step_loss, tensors, steps, _LEARNING_RATE, on_step)
