"""The test of whether a topic is one subject or a mixture of unrelated ones.

Any topic can be cut into parts. Those of one subject, however broad, still lie in the same direction from the
corpus's mean: football and tennis are both sport. Those of a mixture do not. The measure is the parts' *kinship*: the
mean similarity between their texts as a share of that within them, which no encoder's scale enters.
"""

from itertools import combinations

import numpy as np

from topicflow.models.clustering.partition import exact_partitions, group_means, principal_components
from topicflow.support.arrays import membership

# Parts with less kinship than this are unrelated. See benchmarks/confidence.py for this and the next.
_MIN_KINSHIP = 0.15
# Without an encoder, short texts on one subject often share no word, so their parts must lie in opposed directions.
_MIN_LEXICAL_KINSHIP = -0.03
# A smaller part than this share of the topic is a fringe, and the topic is still mostly one subject.
_MIN_PART_SHARE = 0.2
# The mean similarity of fewer texts than this is mostly chance.
_MIN_PART_TEXTS = 5
# A part whose texts are on average less similar than this is no subject, only one side of a cut through noise.
_MIN_COHESION = 0.03
# The cuts that are tried. More parts than this would seldom be large enough.
_PART_COUNTS = (2, 3, 4)
# Cuts are made on this many principal axes, which is ample for so few parts.
_RANK = 10
# This many texts measure kinship well, and bound the time.
_MAX_TEXTS = 600


def separate_subjects(vectors: np.ndarray, *, lexical: bool = False) -> list[np.ndarray]:
    """Return the rows of each unrelated subject in a topic, largest first. One array means one subject.

    `vectors` are the `Features.vectors` of the topic's texts, and `lexical` says that no encoder made them. The rows
    of a mixture's fringe are in no array.
    """
    limit = _MIN_LEXICAL_KINSHIP if lexical else _MIN_KINSHIP
    if kinship(vectors) < limit:
        for centres in _cuts(_thinned(vectors)):
            parts = _nearest(vectors, centres)
            if pairs := [pair for pair, value in _kinships(vectors, parts).items() if value < limit]:
                return sorted((np.flatnonzero(parts == part) for part in np.unique(pairs)), key=len, reverse=True)
    return [np.arange(len(vectors))]


def kinship(vectors: np.ndarray) -> float:
    """Return the lowest kinship between two large parts of a topic, or 1 if it has no such parts.

    The parts are found in one half of the texts and measured in the other, both ways round, since a cut always makes
    the texts that it was fitted to look further apart than they are.
    """
    if len(vectors) < 4 * _MIN_PART_TEXTS:
        return 1.0
    shuffled = _thinned(vectors)
    halves = shuffled[::2], shuffled[1::2]
    lowest = []
    for fitted, held_out in (halves, halves[::-1]):
        by_cut = [_kinships(held_out, _nearest(held_out, centres)) for centres in _cuts(fitted)]
        lowest.append(min((value for values in by_cut for value in values.values()), default=1.0))
    return float(np.mean(lowest))


def _thinned(vectors: np.ndarray) -> np.ndarray:
    """Return at most `_MAX_TEXTS` of the vectors, in a fixed shuffled order."""
    return vectors[np.random.default_rng(0).permutation(len(vectors))[:_MAX_TEXTS]]


def _cuts(vectors: np.ndarray) -> list[np.ndarray]:
    """Cut the vectors into each number of parts, and return the parts' means, of shape (parts, dimensions)."""
    reduced = principal_components(vectors - vectors.mean(axis=0), _RANK)
    return [group_means(vectors, labels)[0] for labels in exact_partitions(reduced, _PART_COUNTS, seed=0)]


def _nearest(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (vectors @ centres.T - np.sum(centres**2, axis=1) / 2).argmax(axis=1)


def _kinships(vectors: np.ndarray, parts: np.ndarray) -> dict[tuple[int, int], float]:
    """Return the kinship of each pair of parts that are large and cohesive enough to be subjects."""
    sizes = np.bincount(parts)
    sums = membership(parts, len(sizes)) @ vectors
    # A text's similarity to itself says nothing about its part.
    totals = sums @ sums.T - np.diag(np.bincount(parts, np.sum(vectors**2, axis=1)))
    similarity = totals / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    cohesion = np.diag(similarity)
    is_large = sizes >= max(_MIN_PART_TEXTS, _MIN_PART_SHARE * len(vectors))
    subjects = np.flatnonzero(is_large & (cohesion >= _MIN_COHESION)).tolist()
    return {(a, b): float(similarity[a, b] / np.sqrt(cohesion[a] * cohesion[b])) for a, b in combinations(subjects, 2)}
