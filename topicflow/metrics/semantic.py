"""Word lists judged by an encoder, with no reference corpus."""

from collections.abc import Callable, Sequence

import numpy as np

from topicflow.arrays import unit_rows

Embed = Callable[[Sequence[str]], np.ndarray]
Topics = Sequence[Sequence[str]]

# Ridge weights for `quality_features`, and a constant. `benchmarks/ratings.py --fit` gives them.
QUALITY_WEIGHTS = np.array([0.94, 0.68, -1.81, 0.31, 0.01])
_MOST_STOP_WORDS = 400


def embedding_coherence(topics: Topics, embed: Embed) -> list[float]:
    """The mean cosine between a list's words."""
    return [float(_pair_cosines(vectors).mean()) for vectors in _embedded(topics, embed)]


def quality(topics: Topics, embed: Embed, stop_words: set[str]) -> list[float]:
    """Between 0 and 1: about the share of topics that people would rate lower."""
    linear = quality_features(topics, embed, stop_words) @ QUALITY_WEIGHTS[:-1] + QUALITY_WEIGHTS[-1]
    # The curve follows the line in the middle of its range, and keeps the order at the ends, where clipping would not.
    return ((0.5 + np.tanh(2 * linear - 1) / 2) * [len(words) > 1 for words in topics]).tolist()


def quality_features(topics: Topics, embed: Embed, stop_words: set[str]) -> np.ndarray:
    """Per list: its words' median cosine, its halves' cosine as phrases, its share of stop words, and its plainness.

    Cosines leave out the direction that all common words share, which also puts different encoders on one scale.
    """
    ordered = sorted(stop_words) or ["the", "of", "and", "with"]
    common_words = embed(ordered[:: 1 + len(ordered) // _MOST_STOP_WORDS])
    common = unit_rows(common_words.mean(axis=0))
    usual = min(float(np.mean(common_words @ common)), 0.999)

    def specific(vectors: np.ndarray) -> np.ndarray:
        return unit_rows(vectors - np.outer(vectors @ common, common))

    halves = [[", ".join(part) for part in (w[::2], w[1::2], w[: len(w) // 2], w[len(w) // 2 :])] for w in topics]
    rows = []
    for words, vectors, phrases in zip(topics, _embedded(topics, embed), _embedded(halves, embed), strict=True):
        a, b, c, d = specific(phrases)
        stops = sum(word.lower() in stop_words for word in words) / max(1, len(words))
        plainness = (np.mean(vectors @ common) - usual) / (1 - usual) if len(words) else 0
        rows.append([np.median(_pair_cosines(specific(vectors))), (a @ b + c @ d) / 2, stops, plainness])
    return np.array(rows).reshape(len(topics), 4)


def _embedded(lists: Topics, embed: Embed) -> list[np.ndarray]:
    vectors = embed([*(word for words in lists for word in words), "word"])
    return np.split(vectors, np.cumsum([len(words) for words in lists]))[:-1]


def _pair_cosines(vectors: np.ndarray) -> np.ndarray:
    return (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)] if len(vectors) > 1 else np.zeros(1)
