"""A heading for each topic, with no language model."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topicflow.describe.candidates import Candidates
from topicflow.describe.terms import Terms

_MEANING_WEIGHT, _OWNERSHIP_WEIGHT, _NOUN_WEIGHT, _PHRASE_BONUS = 1.5, 0.2, 0.7, 0.5
# A name is complete once its terms are in this share of the texts, and the next term is this much weaker.
_ENOUGH_REACH, _MUCH_WEAKER = 0.75, 1.2
_LONGEST, _SPARE = 3, 6


class NameTerms(NamedTuple):
    """The first `length` terms make the name. The others serve to tell it from a similar one."""

    terms: list[int]
    length: int


def name_terms(found: Candidates, terms: Terms) -> NameTerms:
    scores = (
        np.log(found.merit)
        + _MEANING_WEIGHT * np.log(found.closeness)
        + _OWNERSHIP_WEIGHT * np.log(found.ownership)
        + _NOUN_WEIGHT * np.log(0.1 + terms.nounlike[found.terms])
        + _PHRASE_BONUS * terms.are_phrases[found.terms] * (2 * terms.nounlike[found.terms] - 1)
    )
    picked: list[int] = []
    length, left, missed = 0, list(range(len(found.terms))), np.ones(len(found.holds), np.float32)
    while left and len(picked) < _SPARE:
        # A term earns its place by the texts that it adds, so a name spans its topic and does not repeat itself.
        fresh = (missed @ found.holds)[left] / np.maximum(found.holds.sum(axis=0)[left], 1)
        best = left[np.argmax(scores[left] + 0.5 * np.log(0.1 + fresh))]
        complete = picked and 1 - missed.mean() >= _ENOUGH_REACH and scores[best] < scores[picked[0]] - _MUCH_WEAKER
        length += length == len(picked) < _LONGEST and not complete
        picked.append(best)
        missed *= 1 - found.holds[:, best]
        left = [i for i in left if not terms.overlap(found.terms[i], found.terms[best])]
    return NameTerms([found.terms[i] for i in picked], length)


def heading(labels: Sequence[str], language: str) -> str:
    if language in ("zh", "ja"):
        return "、".join(labels)
    text = " & ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
    # "iPod" keeps its own spelling.
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def distinct_names(proposals: Sequence[NameTerms], terms: Terms, taken: Iterable[str] = ()) -> list[str]:
    """Lengthen a name until its words are not those of an earlier one; failing that, number it."""
    used = set(map(_words, taken))
    names = []
    for proposal in proposals:
        labels = [terms.label(term) for term in proposal.terms] or ["topic"]
        options = [heading(labels[:n], terms.language) for n in range(max(1, proposal.length), len(labels) + 1)]
        options += [f"{options[0]} ({n})" for n in range(2, len(used) + 2)]
        names.append(next(name for name in options if _words(name) not in used))
        used.add(_words(names[-1]))
    return names


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", name.casefold()))
