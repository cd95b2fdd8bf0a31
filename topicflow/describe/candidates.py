"""The terms that could describe each group of texts, with the evidence for them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.arrays import centroids, largest
from topicflow.describe.terms import Terms
from topicflow.text.term_weights import distinctiveness, document_frequencies

# One text is no evidence, for a keyword or for a phrase.
_MIN_TEXTS = 2
# A term in fewer texts is scaled down by this, not dropped, so that a group of one text still has keywords.
_RARE_TERM_FACTOR = 0.01
# A phrase stands in for its word when it accounts for this share of the word's texts in the group, a clear majority.
_PHRASE_SHARE = 0.6
# Above 1, so that a term soon loses its place in a group once it marks another group better.
_EXCLUSIVITY_POWER = 1.8
# Scores take the logarithm of a similarity, so the rescaled ones start above 0.
_MIN_SIMILARITY = 0.1


@dataclass(frozen=True)
class Candidates:
    """The terms that could describe one group of texts.

    Attributes:
        terms: Their columns in the vocabulary.
        distinctiveness: (terms,). High for a term that is frequent in the group and rare outside it.
        exclusivity: (terms,). 1 if the term marks no other group better, and otherwise less.
        similarity: (terms,). To the group's centroid, rescaled. All 1 where there is no encoder.
        presence: (the group's texts, terms). 1 where the text has the term.
        npmi: (terms, terms). How much each two terms occur together in all the texts, from -1 to 1.

    """

    terms: list[int]
    distinctiveness: np.ndarray
    exclusivity: np.ndarray
    similarity: np.ndarray
    presence: np.ndarray
    npmi: np.ndarray


def find_candidates(
    counts: sparse.csr_matrix, meaning: np.ndarray | None, labels: np.ndarray, n_groups: int, terms: Terms, count: int
) -> list[Candidates]:
    """Shortlist about `count` terms for each group of texts.

    `counts` is (texts, terms). `meaning` is the centred embeddings, (texts, dimensions), or None with no encoder.
    `labels` gives each text's group.
    """
    frequencies = document_frequencies(counts, labels, n_groups)
    scores = distinctiveness(counts, labels, n_groups)
    scores *= np.where(frequencies < _MIN_TEXTS, _RARE_TERM_FACTOR, 1)
    exclusivity = (scores / np.maximum(scores.max(axis=0), 1e-12)) ** _EXCLUSIVITY_POWER
    shortlists = [
        _shortlist(scores[group], exclusivity[group], frequencies[group], terms, count) for group in range(n_groups)
    ]
    if terms.embed:
        terms.prepare(term for shortlist in shortlists for term in shortlist)
    group_centroids = None if meaning is None else centroids(meaning, labels, n_groups)
    all_presence = (counts > 0).astype(np.float32).tocsc()

    candidates = []
    for group, shortlist in enumerate(shortlists):
        shown_terms = list(shortlist)
        scored_terms = list(shortlist.values())
        if shown_terms and group_centroids is not None and terms.embed:
            similarity = _rescaled(terms.vectors(shown_terms) @ group_centroids[group])
        else:
            similarity = np.ones(len(shown_terms))
        presence = all_presence[:, shown_terms]
        candidates.append(
            Candidates(
                terms=shown_terms,
                distinctiveness=scores[group, scored_terms],
                exclusivity=exclusivity[group, scored_terms],
                similarity=similarity,
                presence=presence[labels == group].toarray(),
                npmi=_npmi(presence),
            )
        )
    return candidates


def _shortlist(
    scores: np.ndarray, exclusivity: np.ndarray, frequencies: np.ndarray, terms: Terms, count: int
) -> dict[int, int]:
    """One group's best terms, as {term to show: term whose score it has}. They differ where a phrase stands in."""
    # Some are taken without regard to exclusivity: a name may need a term that a sibling topic also has.
    most_distinctive = largest(scores, count // 3)
    most_exclusive = largest(scores * exclusivity, count)
    best = np.union1d(most_distinctive, most_exclusive)
    shortlist: dict[int, int] = {}
    for term in best[largest(scores[best], len(best))]:
        if scores[term] > 0:
            shortlist.setdefault(as_phrase(term, frequencies, terms), int(term))
    return shortlist


def as_phrase(term: int, frequencies: np.ndarray, terms: Terms) -> int:
    """The phrase that accounts for most of a word's uses, such as "credit card" for "credit"; or else the term itself.

    `frequencies` is (terms,), and counts the uses in one group.
    """
    phrases = terms.phrases_with.get(term)
    if not phrases:
        return int(term)
    commonest = max(phrases, key=lambda phrase: frequencies[phrase])
    if frequencies[commonest] >= max(_MIN_TEXTS, _PHRASE_SHARE * frequencies[term]):
        return int(commonest)
    return int(term)


def _rescaled(similarities: np.ndarray) -> np.ndarray:
    """From 0.1 for the furthest candidate to 1.1 for the nearest, which puts every encoder on one scale."""
    return _MIN_SIMILARITY + (similarities - similarities.min()) / max(np.ptp(similarities), 1e-6)


def _npmi(presence: sparse.csc_matrix) -> np.ndarray:
    """The normalised pointwise mutual information of each two columns of a (texts, terms) matrix of 0 and 1."""
    joint = (presence.T @ presence).toarray() / (presence.shape[0] + 1)
    marginal = np.diag(joint)
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(joint / np.outer(marginal, marginal)) / -np.log(joint)
    return np.where(joint > 0, npmi, -1)
