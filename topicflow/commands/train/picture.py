"""Adapting the attention segmenter to the picture of unlabelled recordings."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from topicflow.commands.segment.chunker import Chunker
from topicflow.commands.segment.loaded import Loaded
from topicflow.commands.segment.request import Request
from topicflow.config import Config
from topicflow.errors import InputError
from topicflow.hashing import text_key
from topicflow.notices import notify
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.sources import read_documents
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.attention.picture import PICTURE_PREFIX, has_usable_picture
from topicflow.segmenters.protocol import Units
from topicflow.segmenters.training.picture import WatchedTalk, adapt_attention, contrastive_losses, initial_tensors
from topicflow.segmenters.weights import save_weights

# The projections are small, and a few recordings are learned by heart in many more steps.
_STEPS = 200

_SCORE_COLUMNS = ["recordings", "method", "loss_among_frames", "loss_with_text"]


def train_picture(data: Any, output: Path, start: AttentionSegmenter, config: Config, progress: Progress) -> Rows:
    """Save the weights of `start` with an attention over frames. Return the held-out losses before and after."""
    all_units = _read_recordings(data, config, progress)
    talks = [WatchedTalk.of(units) for units in all_units]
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
    chunker = Chunker(Loaded(config, Request(titles=False), cache=True), [document.text for document in documents])
    recordings = [document for document in documents if document.picture]
    all_units = [chunker.units_of(document) for document in progress.track("Embedding", recordings)]
    usable = [units for units in all_units if has_usable_picture(units)]
    if not usable:
        raise InputError("train.picture needs videos whose picture changes, and the input has none. Give some.")
    if len(usable) < len(documents):
        notify(f"{len(documents) - len(usable)} document(s) have no picture that changes, and are not used.")
    return usable


def _score_row(method: str, tensors: dict[str, torch.Tensor], talks: list[WatchedTalk]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    with torch.no_grad():
        losses = torch.stack([contrastive_losses(tensors, talk, rng) for talk in talks]).mean(dim=0).tolist()
    return dict(zip(_SCORE_COLUMNS, [len(talks), method, *(round(loss, 3) for loss in losses)], strict=True))
