"""Choosing each topic's keywords."""

from collections.abc import Iterable

import numpy as np

from topicflow.arrays import largest
from topicflow.describe.candidates import Candidates, as_phrase
from topicflow.describe.terms import Terms

_MEANING_WEIGHT, _COMPANY_WEIGHT, _REACH_WEIGHT = 0.6, 3.0, 6.0


def distinctive_keywords(found: Candidates, terms: Terms, count: int) -> list[int]:
    """Pick one at a time, favouring terms that occur with those picked and that reach texts which those miss."""
    scores = np.log(found.merit * found.ownership) + _MEANING_WEIGHT * np.log(found.closeness)
    picked: list[int] = []
    left, missed = list(range(len(found.terms))), np.ones(len(found.holds), np.float32)
    while left and len(picked) < count:
        company = found.npmi[np.ix_(left, picked)].mean(axis=1) if picked else 0
        reach = np.sqrt(missed @ found.holds / len(missed))[left]
        picked.append(left[np.argmax(scores[left] + _COMPANY_WEIGHT * company + _REACH_WEIGHT * reach)])
        missed *= 1 - found.holds[:, picked[-1]]
        left = [i for i in left if not terms.overlap(found.terms[i], found.terms[picked[-1]])]
    return [found.terms[i] for i in picked]


def heaviest_keywords(weights: np.ndarray, held: np.ndarray, terms: Terms, count: int) -> list[int]:
    """A model's own top terms, without repeats. `held` counts the topic's texts that hold each term."""
    ranked = [term for term in largest(weights, 10 * count) if weights[term] > 0] or largest(weights, 1)
    return without_repeats((as_phrase(term, held, terms) for term in ranked), terms, count)


def without_repeats(ranked: Iterable[int], terms: Terms, count: int) -> list[int]:
    kept: list[int] = []
    for term in ranked:
        if len(kept) < count and not any(terms.overlap(term, earlier) for earlier in kept):
            kept.append(int(term))
    return kept
