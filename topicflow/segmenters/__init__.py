"""Splitting a document where its topic changes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError, suggest
from topicflow.segmenters.attention import AttentionSegmenter
from topicflow.segmenters.c99 import C99Segmenter
from topicflow.segmenters.kernel import KernelSegmenter
from topicflow.segmenters.pairs import SiameseSegmenter, TopicalChangeSegmenter
from topicflow.segmenters.protocol import Cuts, Limits, Segmenter, Units
from topicflow.segmenters.tadam import TadamSegmenter
from topicflow.segmenters.texttiling import TextTilingSegmenter

_UNITS_AT_ONCE = 400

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


def cut_all(segmenter: Segmenter, documents: Sequence[Units], limits: Limits) -> Iterator[tuple[int, Cuts]]:
    """Each document's position and cuts, shortest first. A method may take those of one length together."""
    by_length = sorted(range(len(documents)), key=lambda at: len(documents[at]))
    for length, group in groupby(by_length, lambda at: len(documents[at])):
        positions, step = list(group), max(1, _UNITS_AT_ONCE // length)
        for some in (positions[start : start + step] for start in range(0, len(positions), step)):
            if length < 2:
                yield from ((at, Cuts([], [])) for at in some)
            elif hasattr(segmenter, "cut_together"):
                yield from zip(some, segmenter.cut_together([documents[at] for at in some], limits), strict=True)
            else:
                yield from ((at, segmenter.cut(documents[at], limits)) for at in some)
