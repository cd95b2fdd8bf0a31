"""The terms that could describe each group of texts, with the evidence for them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.arrays import centroids, largest
from topicflow.describe.terms import Terms
from topicflow.text.term_weights import distinctiveness, document_frequencies

# A phrase stands in for its word when it accounts for this share of the word's texts in the group.
_PHRASE_SHARE = 0.6
_OWNERSHIP_POWER = 1.8


@dataclass(frozen=True)
class Candidates:
    """One group's terms, with an entry for each in every array.

    `merit` is high for a term that is frequent in the group and rare outside it. `ownership` is 1 if it marks no
    other group better. `closeness` is to the group's centre in meaning. `holds` is (the group's texts, terms).
    """

    terms: list[int]
    merit: np.ndarray
    ownership: np.ndarray
    closeness: np.ndarray
    holds: np.ndarray
    npmi: np.ndarray


def find_candidates(
    counts: sparse.csr_matrix, meaning: np.ndarray | None, labels: np.ndarray, n_groups: int, terms: Terms, count: int
) -> list[Candidates]:
    held, merit = document_frequencies(counts, labels, n_groups), distinctiveness(counts, labels, n_groups)
    merit *= np.where(held < 2, 0.01, 1)  # One text is no evidence.
    ownership = (merit / np.maximum(merit.max(axis=0), 1e-12)) ** _OWNERSHIP_POWER
    shortlists = [_shortlist(*rows, terms, count) for rows in zip(merit, ownership, held, strict=True)]
    if terms.embed:
        terms.prepare(term for shortlist in shortlists for term in shortlist)
    centres = None if meaning is None else centroids(meaning, labels, n_groups)
    present = (counts > 0).astype(np.float32).tocsc()
    found = []
    for group, shortlist in enumerate(shortlists):
        shown, sources = list(shortlist), list(shortlist.values())
        closeness = np.ones(len(shown))
        if shown and centres is not None and terms.embed:
            closeness = _rescaled(terms.vectors(shown) @ centres[group])
        columns = present[:, shown]
        holds = columns[labels == group].toarray()
        found.append(
            Candidates(shown, merit[group, sources], ownership[group, sources], closeness, holds, _npmi(columns))
        )
    return found


def _shortlist(merit: np.ndarray, ownership: np.ndarray, held: np.ndarray, terms: Terms, count: int) -> dict[int, int]:
    """Each term to show, and the term whose merit it has: itself, or the word that it stands in for."""
    shortlist: dict[int, int] = {}
    best = np.union1d(largest(merit, count // 3), largest(merit * ownership, count))
    for term in best[largest(merit[best], len(best))]:
        if merit[term] > 0:
            shortlist.setdefault(as_phrase(term, held, terms), int(term))
    return shortlist


def as_phrase(term: int, held: np.ndarray, terms: Terms) -> int:
    best = max(terms.phrases_with.get(term, [term]), key=lambda phrase: held[phrase])
    return int(best if held[best] >= max(2, _PHRASE_SHARE * held[term]) else term)


def _rescaled(cosines: np.ndarray) -> np.ndarray:
    """From 0.1 for the furthest candidate to 1.1 for the nearest, which puts every encoder on one scale."""
    return 0.1 + (cosines - cosines.min()) / max(np.ptp(cosines), 1e-6)


def _npmi(present: sparse.csc_matrix) -> np.ndarray:
    joint = (present.T @ present).toarray() / (present.shape[0] + 1)
    single = np.diag(joint)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(joint > 0, np.log(joint / np.outer(single, single)) / -np.log(joint), -1)
