"""Choosing each topic's keywords."""

from collections.abc import Iterable

import numpy as np

from topicflow.arrays import largest
from topicflow.describe.candidates import Candidates, as_phrase
from topicflow.describe.terms import Terms
from topicflow.text.vocabulary import ERASED

# These three weights are relative to a term's log distinctiveness.
# Similarity to the centroid counts for less than that: an encoder makes little of rare words and names.
_SIMILARITY_WEIGHT = 0.6
# NPMI with the keywords already picked makes the list read as one subject.
_COHERENCE_WEIGHT = 3.0
# Covering texts that have no keyword yet keeps the list from describing only one part of the topic.
_COVERAGE_WEIGHT = 6.0

# Many of a model's top terms repeat one another, so this many are looked at for each keyword wanted.
_TERMS_PER_KEYWORD = 10


def distinctive_keywords(candidates: Candidates, terms: Terms, count: int) -> list[int]:
    """Pick up to `count` keywords from a group's candidates, as columns of the vocabulary.

    They are picked one at a time, favouring terms that occur with those picked and that cover texts which those miss.
    """
    scores = np.log(candidates.distinctiveness * candidates.exclusivity)
    scores = scores + _SIMILARITY_WEIGHT * np.log(candidates.similarity)
    picked: list[int] = []
    remaining = list(range(len(candidates.terms)))
    # 1 for each text that has none of the picked terms.
    uncovered = np.ones(len(candidates.presence), np.float32)
    while remaining and len(picked) < count:
        coherence = candidates.npmi[np.ix_(remaining, picked)].mean(axis=1) if picked else 0
        coverage = np.sqrt(uncovered @ candidates.presence / len(uncovered))[remaining]
        gains = scores[remaining] + _COHERENCE_WEIGHT * coherence + _COVERAGE_WEIGHT * coverage
        best = remaining[np.argmax(gains)]
        picked.append(best)
        uncovered *= 1 - candidates.presence[:, best]
        remaining = [i for i in remaining if not terms.overlap(candidates.terms[i], candidates.terms[best])]
    return [candidates.terms[i] for i in picked]


def heaviest_keywords(weights: np.ndarray, frequencies: np.ndarray, terms: Terms, count: int) -> list[int]:
    """The terms with the largest weights, without repeats, as columns of the vocabulary.

    Both arrays are (terms,). `frequencies` counts each term in the topic, and decides where a phrase stands in.
    """
    weights = np.where([term == ERASED for term in terms.vocabulary.terms], -np.inf, weights)
    ranked = [term for term in largest(weights, _TERMS_PER_KEYWORD * count) if weights[term] > 0]
    if not ranked:
        ranked = [term for term in largest(weights, 1) if np.isfinite(weights[term])]
    return without_repeats((as_phrase(term, frequencies, terms) for term in ranked), terms, count)


def without_repeats(ranked: Iterable[int], terms: Terms, count: int) -> list[int]:
    """The first `count` terms that share no word with an earlier one."""
    kept: list[int] = []
    for term in ranked:
        if len(kept) < count and not any(terms.overlap(term, earlier) for earlier in kept):
            kept.append(int(term))
    return kept
