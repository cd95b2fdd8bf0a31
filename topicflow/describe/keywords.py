"""Choosing each topic's keywords.

The terms that could describe each group of texts, with the evidence for them.

The keyword step that every model gets when models are compared.

A project's own keywords are picked to occur together, to cover their texts and to lie near them in meaning. That is
what NPMI, coverage and `quality` measure, so a model with such keywords would beat one without, whatever its topics.
"""

# JOINED

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.describe.terms import Terms
from topicflow.support.arrays import centroids, largest
from topicflow.text.vocabulary import ERASED, distinctiveness, document_frequencies

# These three weights are relative to a term's log distinctiveness.
# Similarity to the centroid counts for less than that: an encoder makes little of rare words and names.
_SIMILARITY_WEIGHT = 0.6

# NPMI with the keywords already picked makes the list read as one subject.
_COHERENCE_WEIGHT = 3.0

# Covering texts that have no keyword yet keeps the list from describing only one part of the topic.
_COVERAGE_WEIGHT = 6.0

# Many of a model's top terms repeat one another, so this many are looked at for each keyword wanted.
_TERMS_PER_KEYWORD = 10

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


def plain_keywords(
    counts: sparse.csr_matrix, terms: list[str], labels: np.ndarray, n_topics: int, count: int
) -> list[list[str]]:
    """Return up to `count` words for each topic: those that mark out its texts best, each judged alone by its counts.

    `counts` is (texts, terms), and `labels` gives each text's topic, or -1 for none. Phrases are left out.
    """
    weights = distinctiveness(counts, labels, n_topics)
    weights[:, [" " in term for term in terms]] = 0
    keywords = []
    for topic_weights in weights:
        keywords.append([terms[term] for term in largest(topic_weights, count) if topic_weights[term] > 0])
    return keywords
