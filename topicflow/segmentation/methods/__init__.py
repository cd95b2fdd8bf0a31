"""The table of segmentation methods, and running one over many documents.

Each method has a file, or for `attention` a folder. They share `protocol` (input and output), `decoding` (the search
for cuts), `sizing` (typical lengths and levels), `layout` (paragraphs and headings) and `weights` (trained files).
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError, suggest
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.c99 import C99Segmenter
from topicflow.segmentation.methods.kernel import KernelSegmenter
from topicflow.segmentation.methods.pairs import SiameseSegmenter, TopicalChangeSegmenter
from topicflow.segmentation.methods.protocol import Cuts, Limits, Segmenter, Units
from topicflow.segmentation.methods.sizing import cut_document
from topicflow.segmentation.methods.tadam import TadamSegmenter
from topicflow.segmentation.methods.texttiling import TextTilingSegmenter

# Short documents are cut in batches of about this many units. Larger batches share more overhead and take more memory.
_UNITS_PER_BATCH = 400

# The methods that read a file of weights, by name.
TRAINED: dict[str, Any] = {
    "attention": AttentionSegmenter,
    "siamese": SiameseSegmenter,
    "topical-change": TopicalChangeSegmenter,
}

# Every method, by the name that users give.
METHODS: dict[str, Callable[..., Segmenter]] = TRAINED | {
    "kernel": KernelSegmenter,
    "texttiling": TextTilingSegmenter,
    "c99": C99Segmenter,
    "tadam": TadamSegmenter,
}


def make_segmenter(method: str, weights: str | Path | None = None) -> Segmenter:
    """Build the segmenter with this name, from a file of trained weights if one is given."""
    if method not in METHODS:
        raise ConfigError(f"There is no segmentation method {method!r}. {suggest(method, METHODS)}")
    if weights is None:
        return METHODS[method]()
    if method not in TRAINED:
        raise ConfigError(f"segment.weights: {method} is not trained. Leave the setting out, or change the method.")
    path = Path(weights).expanduser()
    if not path.is_file():
        raise ConfigError(f"segment.weights: {path}: no such file. Give a file made by `topicflow train`.")
    return TRAINED[method](path)


def find_weights(method: str, weights: str | Path | None, identity: str | None) -> Path | None:
    """Return the given file, or else the shipped one, if those weights have this identity."""
    path = weights or TRAINED[method].shipped
    if path is None:
        return None
    segmenter = make_segmenter(method, path)
    return segmenter.weights if segmenter.identity == identity else None


def cut_all(segmenter: Segmenter, documents: Sequence[Units], limits: Limits) -> Iterator[tuple[int, Cuts]]:
    """Segment many documents, yielding each one's index in `documents` and its cuts, shortest document first."""
    for indices in _batches_of_equal_length(documents):
        batch = [documents[index] for index in indices]
        yield from zip(indices, _cut_batch(segmenter, batch, limits), strict=True)


def _batches_of_equal_length(documents: Sequence[Units]) -> Iterator[list[int]]:
    """Group the documents' indices into batches whose members have the same number of units."""
    lengths = [len(units) for units in documents]
    shortest_first = sorted(range(len(documents)), key=lambda index: lengths[index])
    for length, group in groupby(shortest_first, key=lambda index: lengths[index]):
        indices = list(group)
        batch_size = max(1, _UNITS_PER_BATCH // length)
        for start in range(0, len(indices), batch_size):
            yield indices[start : start + batch_size]


def _cut_batch(segmenter: Segmenter, batch: Sequence[Units], limits: Limits) -> Iterator[Cuts]:
    """Segment documents of equal length, in one call if the method offers `cut_together`."""
    needs_sizing = limits.words or limits.minutes or limits.levels > 1
    if len(batch[0]) > 1 and hasattr(segmenter, "cut_together") and not needs_sizing:
        yield from segmenter.cut_together(batch, limits)
    else:
        for units in batch:
            yield cut_document(segmenter, units, limits)
