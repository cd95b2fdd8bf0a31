"""Splitting a document where its topic changes."""

from topicflow.errors import ConfigError, suggest
from topicflow.segmenters.kernel import KernelSegmenter
from topicflow.segmenters.protocol import Segmenter

METHODS = {"kernel": KernelSegmenter}


def make_segmenter(method: str) -> Segmenter:
    if method not in METHODS:
        raise ConfigError(f"There is no segmentation method {method!r}. {suggest(method, METHODS)}")
    return METHODS[method]()
