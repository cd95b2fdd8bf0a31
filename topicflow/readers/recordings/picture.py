"""Key frames: find where a recording's picture changes, and encode those frames with a vision model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.embed.devices import on_device
from topicflow.readers.recordings.frames import Frames
from topicflow.readers.recordings.models import load_network, revision_of
from topicflow.support.arrays import unit_rows
from topicflow.support.files import atomic, cache_folder, file_checksum, fingerprint

_SETTING = "input.vision_model"

# Part of the cache's key. Raise it when the same file would give other frames.
_VERSION = 1

# The picture is looked at this often, in seconds, which places a change well within a sentence.
_SAMPLE_SECONDS = 1.0

# Moving footage changes at every look. It is encoded only this often, about once or twice in a sentence.
_MIN_SECONDS_APART = 3.0

# 16 by 9 of DINOv2's patches: a screen's shape, at half the cost of the usual square.
_WIDTH = 224
_HEIGHT = 126

# A pixel has changed if a colour moved this far of 255, which compression does not do,
_PIXEL_CHANGE = 32
# and the picture has if this share of its pixels have: more than a pointer, and less than a line of a slide.
_CHANGED_SHARE = 0.004

# The colours' mean and spread in ImageNet, by which vision models expect their input to be scaled.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)

# The frames that are held, and encoded, at once.
_BATCH_FRAMES = 8


@dataclass(frozen=True)
class Picture:
    """The picture of a recording, which is decoded only when something needs it. `model` encodes it, on `device`."""

    path: Path
    model: str
    device: str = "auto"

    @cached_property
    def frames(self) -> Frames | None:
        """The encoded frames, or None if there is no picture or no model."""
        from topicflow.readers.recordings.decoding import open_recording

        if not self.model:
            return None
        with open_recording(self.path) as recording:
            if not recording.has_picture:
                return None
            key = fingerprint(_VERSION, file_checksum(self.path), revision_of(self.model, _SETTING))
            cached = cache_folder("frames") / f"{key}.bin"
            try:
                stored = cached.read_bytes()
                frames = Frames.from_bytes(stored)
            except (OSError, ValueError, EOFError):  # Not cached, or damaged.
                stored = _encode(_changes(recording.pictures(_SAMPLE_SECONDS)), self.model, self.device).as_bytes()
                with atomic(cached) as scratch:
                    scratch.write_bytes(stored)
                frames = Frames.from_bytes(stored)
        return frames or None

    def save_key_frame(self, start: float, end: float, file: Path) -> bool:
        """Write, as a JPEG, the frame that is on screen longest in a span. Return whether there was one."""
        from topicflow.readers.recordings.decoding import open_recording

        seconds = (start + end) / 2
        if self.frames:
            shown, shares = self.frames.shown_during(start, end)
            seconds = self.frames.seconds[shown[shares.argmax()]]
        with open_recording(self.path) as recording:
            image = recording.picture_at(seconds)
        if image is not None:
            with atomic(file) as scratch:
                image.save(scratch, "JPEG")
        return image is not None


def _changes(pictures: Iterable[tuple[float, Any]]) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the time and the (height, width, colours) pixels of each frame that differs from the last one yielded."""
    last_seconds = -np.inf
    last_pixels = None
    for seconds, frame in pictures:
        if seconds - last_seconds < _MIN_SECONDS_APART:
            continue
        pixels = frame.to_ndarray(width=_WIDTH, height=_HEIGHT, format="rgb24", interpolation="AREA").astype(np.int16)
        if last_pixels is None or np.mean(np.abs(pixels - last_pixels) > _PIXEL_CHANGE) > _CHANGED_SHARE:
            last_seconds = seconds
            last_pixels = pixels
            yield seconds, pixels


def _encode(changes: Iterator[tuple[float, np.ndarray]], model: str, device: str) -> Frames:
    """Encode frames. A picture that never changes needs no model, and gets a vector that stands for any."""
    batch = list(islice(changes, _BATCH_FRAMES))
    if len(batch) < 2:
        return Frames(np.array([seconds for seconds, _ in batch]), np.ones((len(batch), 1)))
    network = _network(model, device)
    all_seconds: list[float] = []
    vectors = []
    while batch:
        all_seconds.extend(seconds for seconds, _ in batch)
        scaled = (np.array([pixels for _, pixels in batch], np.float32) / 255 - _MEAN) / _SPREAD
        vectors.append(on_device(network.device, _pooled, network, scaled))
        batch = list(islice(changes, _BATCH_FRAMES))
    return Frames(np.array(all_seconds), unit_rows(np.concatenate(vectors)))


def _pooled(network: Any, pixels: np.ndarray) -> np.ndarray:
    """Return a vector for each frame of a (frames, height, width, colours) array."""
    import torch

    with torch.inference_mode():
        pixel_values = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous().to(network.device)
        return network(pixel_values=pixel_values).pooler_output.cpu().numpy()


@lru_cache(maxsize=1)
def _network(name: str, device: str) -> Any:
    from transformers import Dinov2Model

    return load_network(Dinov2Model, name, _SETTING, device)
