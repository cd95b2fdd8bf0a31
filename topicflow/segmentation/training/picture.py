"""Adapting the attention over video frames to unlabelled recordings, by the contrastive losses of Xing et al. 2024."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from topicflow.config import Config
from topicflow.errors import InputError
from topicflow.exports.tables import Rows
from topicflow.readers.recordings.frames import Frames
from topicflow.readers.sources import read_documents
from topicflow.segmentation.chunker import Chunker
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.picture import (
    PICTURE_PREFIX,
    attention_logits,
    frame_values,
    frames_by_unit,
    has_usable_picture,
)
from topicflow.segmentation.methods.protocol import Units
from topicflow.segmentation.methods.weights import save_weights
from topicflow.segmentation.request import Request
from topicflow.segmentation.resources import Resources
from topicflow.segmentation.training.losses import minimise
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

# The projections are small, and a few recordings are learned by heart in many more steps.
_STEPS = 200

_SCORE_COLUMNS = ["recordings", "method", "loss_among_frames", "loss_with_text"]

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
class AlignedTalk:
    """A recording's sentence vectors, its frames, and each sentence's frames with their shares of its time."""

    sentences: np.ndarray
    frames: Frames
    shown: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, units: Units) -> "AlignedTalk":
        """Pair the sentences of a recording that has a usable picture with their frames."""
        assert units.frames is not None
        return cls(units.vectors, units.frames, frames_by_unit(units, units.frames))


def train_picture(data: Any, output: Path, start: AttentionSegmenter, config: Config, progress: Progress) -> Rows:
    """Save the weights of `start` with an attention over frames. Return the held-out losses before and after."""
    all_units = _read_recordings(data, config, progress)
    talks = [AlignedTalk.of(units) for units in all_units]
    n_held_out = min(len(talks) - 1, math.ceil(config.train.holdout * len(talks)))
    steps = config.train.steps or _STEPS
    with progress.stage("Training", steps) as advance:
        learned = adapt_attention(talks[n_held_out:], steps, config.seed, partial(advance, 1))

    stored = learned | {"encoder": np.frombuffer(all_units[0].encoder.encode(), np.uint8)}
    tensors = start.tensors | {PICTURE_PREFIX + name: array for name, array in stored.items()}
    save_weights(tensors, start.network.shape, "attention", output)

    held_out = talks[:n_held_out]
    if not held_out:
        return Rows(_SCORE_COLUMNS, [])
    trained = {name: torch.from_numpy(array) for name, array in learned.items()}
    methods = {"trained": trained, "untrained": initial_tensors(talks[0], config.seed)}
    return Rows(_SCORE_COLUMNS, [_score_row(method, tensors, held_out) for method, tensors in methods.items()])


def _read_recordings(data: Any, config: Config, progress: Progress) -> list[Units]:
    """Return the embedded sentences and frames of each recording whose picture changes, in a fixed order."""
    documents = sorted(read_documents(data, config.input), key=lambda document: text_key(document.text))
    chunker = Chunker(Resources(config, Request(titles=False), cache=True), [document.text for document in documents])
    recordings = [document for document in documents if document.picture]
    all_units = [chunker.units_of(document) for document in progress.track("Embedding", recordings)]
    usable = [units for units in all_units if has_usable_picture(units)]
    if not usable:
        raise InputError("train.picture needs videos whose picture changes, and the input has none. Give some.")
    if len(usable) < len(documents):
        notify(f"{len(documents) - len(usable)} document(s) have no picture that changes, and are not used.")
    return usable


def adapt_attention(
    talks: Sequence[AlignedTalk], steps: int, seed: int, on_step: Callable[[], None] = lambda: None
) -> dict[str, np.ndarray]:
    """Learn the attention's projections, and return them by name."""
    rng = np.random.default_rng(seed)
    tensors = initial_tensors(talks[0], seed)

    def step_loss() -> Tensor:
        return contrastive_losses(tensors, talks[int(rng.integers(len(talks)))], rng).sum()

    return minimise(step_loss, tensors, steps, _LEARNING_RATE, on_step)


def initial_tensors(talk: AlignedTalk, seed: int) -> dict[str, Tensor]:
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


def contrastive_losses(tensors: dict[str, Tensor], talk: AlignedTalk, rng: np.random.Generator) -> Tensor:
    """Return two losses on a sample of sentences: among frames, and between sentences and their attended frames."""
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


def info_nce(anchors: Tensor, positives: Tensor, is_alike: Tensor | None = None) -> Tensor:
    """InfoNCE: the loss of finding each anchor's positive among them all. `is_alike` masks false negatives."""
    logits = normalize(anchors) @ normalize(positives).T / _TEMPERATURE
    targets = torch.arange(len(anchors))
    if is_alike is not None:
        logits = logits.masked_fill(is_alike & (targets[:, None] != targets), -torch.inf)
    return cross_entropy(logits, targets)


def _score_row(method: str, tensors: dict[str, torch.Tensor], talks: list[AlignedTalk]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    with torch.no_grad():
        losses = torch.stack([contrastive_losses(tensors, talk, rng) for talk in talks]).mean(dim=0).tolist()
    return dict(zip(_SCORE_COLUMNS, [len(talks), method, *(round(loss, 3) for loss in losses)], strict=True))
