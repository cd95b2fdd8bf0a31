"""Splitting a document where its topic changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError, suggest
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.c99 import C99Segmenter
from topicflow.segmenters.kernel import KernelSegmenter
from topicflow.segmenters.pairs import SiameseSegmenter, TopicalChangeSegmenter
from topicflow.segmenters.protocol import Segmenter
from topicflow.segmenters.tadam import TadamSegmenter
from topicflow.segmenters.texttiling import TextTilingSegmenter

# These read a file of weights.
TRAINED: dict[str, Any] = {
    "attention": AttentionSegmenter,
    "siamese": SiameseSegmenter,
    "topical-change": TopicalChangeSegmenter,
}
METHODS: dict[str, Callable[..., Segmenter]] = TRAINED | {
    "kernel": KernelSegmenter,
    "texttiling": TextTilingSegmenter,
    "c99": C99Segmenter,
    "tadam": TadamSegmenter,
}


def make_segmenter(method: str, weights: str | Path | None = None) -> Segmenter:
    if method not in METHODS:
        raise ConfigError(f"There is no segmentation method {method!r}. {suggest(method, METHODS)}")
    if weights is None:
        return METHODS[method]()
    if method not in TRAINED:
        raise ConfigError(f"segment.weights: {method} is not trained. Leave the setting out, or change the method.")
    if not (path := Path(weights).expanduser()).is_file():
        raise ConfigError(f"segment.weights: {path}: no such file. Give a file made by `topicflow train`.")
    return TRAINED[method](path)
