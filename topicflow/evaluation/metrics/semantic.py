"""Embedding coherence and the `quality` score: word lists scored by an encoder, with no reference corpus."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from topicflow.support.arrays import unit_rows

# Gives a unit vector for each text.
Embed = Callable[[Sequence[str]], np.ndarray]
Topics = Sequence[Sequence[str]]

# Ridge weights for the columns of `quality_features`. `benchmarks/ratings.py --fit` prints them. The weights and the
# features were both chosen on the wikitext half of Hoyle et al.'s 2021 ratings, with the default English encoder.
QUALITY_WEIGHTS = np.array([0.94, 0.68, -1.81, 0.31])
# The intercept of the same fit.
QUALITY_INTERCEPT = 0.01
# A longer list of stop words is thinned to this many at most, which bounds the time taken to embed it.
_MAX_STOP_WORDS = 400
# These stand in for the stop words of a language that has none listed.
_FALLBACK_STOP_WORDS = ["the", "of", "and", "with"]
# Keeps the divisor of genericness above zero when all the stop words have one vector.
_MAX_STOP_WORD_COSINE = 0.999


def embedding_coherence(topics: Topics, embed: Embed) -> list[float]:
    """The mean cosine between the words of each list."""
    return [float(_pair_cosines(vectors).mean()) for vectors in _embed_lists(topics, embed)]


def quality(topics: Topics, embed: Embed, stop_words: set[str]) -> list[float]:
    """An estimate of how people would rate each list: about the share of topics that they would rate lower.

    It lies between 0 and 1. A list of fewer than two words scores 0.
    """
    linear = quality_features(topics, embed, stop_words) @ QUALITY_WEIGHTS + QUALITY_INTERCEPT
    # The curve follows the line in the middle of its range, and keeps the order at the ends, where clipping would not.
    bounded = 0.5 + np.tanh(2 * linear - 1) / 2
    has_pair = [len(words) > 1 for words in topics]
    return np.where(has_pair, bounded, 0.0).tolist()


def quality_features(topics: Topics, embed: Embed, stop_words: set[str]) -> np.ndarray:
    """The features that `quality` weighs, of shape (topics, 4).

    They are the median cosine between a list's words, the cosine between its halves read as phrases, its share of stop
    words, and its genericness: how near its words lie to the stop words' centroid, where 0 is as near as those do.

    The first two leave out the direction of that centroid, which also puts different encoders on one scale.
    """
    stop_vectors = embed(_sample_stop_words(stop_words))
    stop_centroid = unit_rows(stop_vectors.mean(axis=0))
    stop_cosine = min(float(np.mean(stop_vectors @ stop_centroid)), _MAX_STOP_WORD_COSINE)
    word_vectors = _embed_lists(topics, embed)
    half_vectors = _embed_lists([_halves(words) for words in topics], embed)

    rows = []
    for words, vectors, halves in zip(topics, word_vectors, half_vectors, strict=True):
        word_cosine = np.median(_pair_cosines(_without_direction(vectors, stop_centroid)))
        even, odd, top, bottom = _without_direction(halves, stop_centroid)
        half_cosine = (even @ odd + top @ bottom) / 2
        listed_stop_words = [word for word in words if word.lower() in stop_words]
        stop_share = len(listed_stop_words) / max(1, len(words))
        genericness = 0
        if len(words) > 0:
            genericness = (np.mean(vectors @ stop_centroid) - stop_cosine) / (1 - stop_cosine)
        rows.append([word_cosine, half_cosine, stop_share, genericness])
    return np.array(rows).reshape(len(topics), len(QUALITY_WEIGHTS))


def _sample_stop_words(stop_words: set[str]) -> list[str]:
    """An evenly spaced sample of the stop words, in sorted order."""
    ordered = sorted(stop_words) or _FALLBACK_STOP_WORDS
    step = 1 + len(ordered) // _MAX_STOP_WORDS
    return ordered[::step]


def _halves(words: Sequence[str]) -> list[str]:
    """A list halved in two ways, as four phrases: its even and odd positions, then its top and bottom."""
    middle = len(words) // 2
    halves = [words[::2], words[1::2], words[:middle], words[middle:]]
    return [", ".join(half) for half in halves]


def _without_direction(vectors: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Remove each row's component along a unit vector, and scale what is left to length 1."""
    return unit_rows(vectors - np.outer(vectors @ direction, direction))


def _embed_lists(lists: Topics, embed: Embed) -> list[np.ndarray]:
    """Embed the texts of all the lists in one call, and give each list its array of shape (texts, dimensions)."""
    # One spare text keeps the call from being empty. Its vector is the last piece, which is dropped.
    vectors = embed([*chain.from_iterable(lists), "word"])
    list_ends = np.cumsum([len(texts) for texts in lists])
    return np.split(vectors, list_ends)[:-1]


def _pair_cosines(vectors: np.ndarray) -> np.ndarray:
    """The cosine of each pair of unit rows, or a single 0 if there is no pair."""
    if len(vectors) < 2:
        return np.zeros(1)
    cosines = vectors @ vectors.T
    return cosines[np.triu_indices(len(vectors), 1)]
