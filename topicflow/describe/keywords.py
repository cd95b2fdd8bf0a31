"""Choosing each topic's keywords."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from topicflow.arrays import largest
from topicflow.describe.terms import Terms
from topicflow.text.term_weights import distinctiveness, holders

# A phrase stands in for its word when it accounts for this share of the word's texts in the topic.
_PHRASE_SHARE = 0.5


def heaviest_keywords(weights: np.ndarray, held: np.ndarray, terms: Terms, count: int) -> list[list[int]]:
    """A model's own top terms for each row of `weights`, without repeats. `held` counts each topic's texts by term."""
    chosen = []
    for row, in_topic in zip(weights, held, strict=True):
        ranked = [term for term in largest(row, 10 * count) if row[term] > 0] or largest(row, 1)
        chosen.append(without_repeats((as_phrase(term, in_topic, terms) for term in ranked), terms)[:count])
    return chosen


def distinctive_keywords(
    counts: sparse.csr_matrix, labels: np.ndarray, n_groups: int, terms: Terms, count: int, centres: np.ndarray | None
) -> list[list[int]]:
    return heaviest_keywords(distinctiveness(counts, labels, n_groups), holders(counts, labels, n_groups), terms, count)


def as_phrase(term: int, in_topic: np.ndarray, terms: Terms) -> int:
    best = max(terms.phrases_with.get(term, [term]), key=lambda phrase: in_topic[phrase])
    return int(best if in_topic[best] >= max(2, _PHRASE_SHARE * in_topic[term]) else term)


def without_repeats(ranked: Iterable[int], terms: Terms) -> list[int]:
    """Keep a term only if none of its words, in any inflection, is in an earlier one."""
    kept: list[int] = []
    seen: set[str] = set()
    for term in ranked:
        if seen.isdisjoint(terms.stems(term)):
            kept.append(int(term))
            seen |= terms.stems(term)
    return kept
