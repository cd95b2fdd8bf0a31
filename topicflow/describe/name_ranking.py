"""Ranking the candidates for each group's name by a weighted sum of evidence, and choosing distinct names.

The evidence includes similarity to the group's centroid, coverage of its texts, and the average precision of a search
for those texts with the name.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from topicflow.describe.keywords import Embed
from topicflow.describe.name_candidates import GroupPhrases, NameCandidate
from topicflow.describe.phrases import capitalised, joined
from topicflow.describe.phrases.word_classes import is_common_word
from topicflow.support.arrays import largest, unit_rows
from topicflow.text.stems import stemmer

# The weight of each piece of evidence, set by reading. Refitting them with a corpus left out gained nothing on it.
WEIGHTS = {
    # The cosine with the group's centroid.
    "similarity": 1.0,
    # The average precision of a search for the group's texts with the name.
    "retrieval": 0.25,
    # The cosine with the other good candidates.
    "agreement": 0.28,
    # The root of the share of the group's texts that have its words.
    "coverage": 0.35,
    # That share, times the share of all the texts with those words that are in the group.
    "exclusive coverage": 0.15,
    # How well its words mark the group. It stands in for the first three where there is no encoder.
    "wording": 1.0,
    # The share of its uses in which it stood alone.
    "whole": 0.04,
    # It is a general subject, and so well formed, and the texts bear it out.
    "subject": 0.16,
    # It is the field that the nearest subjects belong to, those find the group's texts, and the group is broad.
    "field": 0.55,
    # It is the best name's field, and the texts use another subject of that field more. The value is by how much.
    "divided field": 0.5,
    # It says what is done or what happened, as "card declined" does.
    "verb": 0.08,
    # For a theme, the share of its texts that are in topics for which the name holds.
    "reach": 1.5,
    # The rest count against a name. Few of the texts have the phrase.
    "rare": -0.1,
    # It is a request that few of the texts make.
    "one request": -0.07,
    # It is a proper name that many of the texts lack.
    "proper name": -0.08,
    # The group is narrow, and the name's words are common in other groups too.
    "shared": -0.15,
    # It is one ordinary noun, such as "card", which says little.
    "bare noun": -0.15,
    # It has a clipped word, such as "qtr".
    "clipped": -0.5,
    # For each content word after the second.
    "long": -0.04,
    # It is a whole text, which is for groups that have no good phrase.
    "text": -0.2,
    # It joins two names, which always lie nearer to the centroid than one.
    "pair": -0.18,
}

# The general subjects nearest to a group that become candidates.
_SUBJECTS_PER_GROUP = 6
# A phrase in a smaller share of the texts is rare.
_RARE_SHARE = 0.06
# The length of the mean of a group's unit vectors. A single request scores above the first, and "sport" the second.
_NARROW_COHESION = 0.66
_BROAD_COHESION = 0.42
# A general subject is borne out by this average precision, or by this exclusive coverage.
_SURE_RETRIEVAL = 0.45
_SURE_COVERAGE = 0.2
# A request names a group only if more than this share of the texts make it. Otherwise it is one among several.
_TYPICAL_SHARE = 0.35
# Pairs are made from this many of the best names.
_NAMES_TO_PAIR = 5
# Two names with a larger cosine say the same thing.
_MAX_PAIR_SIMILARITY = 0.55
# A capitalised word of at most this length is not taken for a proper name.
_SHORT_WORD_LENGTH = 3
# A word with no vowel that is not in capitals.
_CLIPPED_WORD = re.compile(r"\b(?![AEIOUYaeiouy])[A-Za-z][b-df-hj-np-tv-xz]{2,}\b")

# A search covers this many texts, and some of the group's own if those have few.
_SEARCHED_TEXTS = 3000
_MIN_OWN_TEXTS = 50
# Two names that differ only in these words are the same name.
_SMALL_WORDS = frozenset(["of", "the", "a", "an", "and", "for", "in", "on", "to", "with", "my", "s"])


@dataclass(frozen=True)
class Meaning:
    """The texts' centred unit embeddings, of shape (texts, dimensions), and the encoder that made them."""

    vectors: np.ndarray
    embed: Embed


@dataclass(frozen=True)
class RankedName:
    """A candidate, the evidence for it under the keys of `WEIGHTS`, and its embedding if there is an encoder."""

    candidate: NameCandidate
    evidence: dict[str, float]
    vector: np.ndarray | None = None

    @property
    def score(self) -> float:
        """The weighted sum of the evidence."""
        return sum(WEIGHTS[key] * value for key, value in self.evidence.items())


def rank_names(
    groups: list[GroupPhrases], meaning: Meaning | None, n_phrases: int, *, may_quote: bool
) -> list[list[RankedName]]:
    """Rank `n_phrases` of each group's phrases and the general subjects nearest to it, best first.

    With no `meaning`, the phrases are ranked by their words alone.
    """
    shortlists = [group.shortlist(n_phrases, may_quote=may_quote) for group in groups]
    if meaning is None:
        return [_rank_by_words(listed) for listed in shortlists]

    rankers = [_GroupRanker(group, meaning) for group in groups]
    if may_quote:
        shortlists = [listed + ranker.short_texts() for listed, ranker in zip(shortlists, rankers, strict=True)]
    subjects = {group.language: list(group.subjects) for group in groups}
    texts = sorted({candidate.text for listed in shortlists for candidate in listed}.union(*subjects.values()))
    vector_of = dict(zip(texts, meaning.embed(texts), strict=True)) if texts else {}
    subject_vectors = {code: np.array([vector_of[text] for text in listed]) for code, listed in subjects.items()}
    search = NameSearch(meaning.vectors, vector_of)
    return [
        ranker.rank(listed, search, subject_vectors[ranker.group.language])
        for listed, ranker in zip(shortlists, rankers, strict=True)
    ]


def choose_names(rankings: Sequence[Sequence[RankedName]], taken: Iterable[str], language: str) -> list[str | None]:
    """Give each group its best name whose words are not those of another's name, or None if it has no such name.

    A name that two groups want goes to the one that it fits better.
    """
    stem = stemmer(language)

    def key(name: str) -> frozenset[str]:
        return frozenset(stem(word) for word in re.findall(r"[\w+#]+", name.casefold()) if word not in _SMALL_WORDS)

    used = set(map(key, taken))
    bids = [(name, group) for group, ranking in enumerate(rankings) for name in ranking]
    names: list[str | None] = [None] * len(rankings)
    for name, group in sorted(bids, key=lambda bid: -bid[0].score):
        if names[group]:
            continue
        words = key(name.candidate.text)
        if words not in used:
            names[group] = capitalised(name.candidate.text)
            used.add(words)
    return names


def _rank_by_words(phrases: list[NameCandidate]) -> list[RankedName]:
    ranked = [RankedName(each, _evidence_of_words(each) | {"wording": math.sqrt(each.wording)}) for each in phrases]
    return _best_first(ranked)


class NameSearch:
    """A search of the texts with names as queries. The similarities are computed once for all groups.

    `text_vectors` is (texts, dimensions), in random order, and `vector_of` gives each name's embedding.
    """

    def __init__(self, text_vectors: np.ndarray, vector_of: Mapping[str, np.ndarray]) -> None:
        self.vector_of = vector_of
        self._text_vectors = text_vectors
        name_vectors = np.reshape(list(vector_of.values()), (len(vector_of), text_vectors.shape[1]))
        self._scores_of = dict(zip(vector_of, name_vectors @ text_vectors[:_SEARCHED_TEXTS].T, strict=True))

    def average_precision(self, queries: Sequence[Sequence[str]], members: np.ndarray) -> np.ndarray:
        """Return how well each query finds the texts at the positions `members`, of shape (queries,).

        A query is one name, or several whose embeddings are added.
        """
        own = np.union1d(members[members < _SEARCHED_TEXTS], members[:_MIN_OWN_TEXTS])
        own_vectors = self._text_vectors[own]
        is_other = np.ones(min(len(self._text_vectors), _SEARCHED_TEXTS), bool)
        is_other[own[own < _SEARCHED_TEXTS]] = False
        n_hits = np.arange(1, len(own) + 1)

        precisions = []
        for names in queries:
            own_scores = np.sort(own_vectors @ sum(self.vector_of[name] for name in names))[::-1]
            other_scores = np.sort(np.sum([self._scores_of[name] for name in names], axis=0)[is_other])
            n_others_above = len(other_scores) - other_scores.searchsorted(own_scores)
            precisions.append(np.mean(n_hits / (n_hits + n_others_above)))
        return np.array(precisions)


@dataclass(frozen=True)
class _GroupRanker:
    """Weighs names for one group against the embeddings of its texts."""

    group: GroupPhrases
    meaning: Meaning

    @cached_property
    def _mean(self) -> np.ndarray:
        members = self.group.members
        return self.meaning.vectors[members].sum(axis=0) / max(len(members), 1)

    def short_texts(self) -> list[NameCandidate]:
        """Return the group's most central text that is short enough to be a name, if it has one."""
        positions = np.array(list(self.group.texts), int)
        by_centrality = positions[largest(self.meaning.vectors[positions] @ self._mean, len(positions))]
        return self.group.first_short_text(by_centrality.tolist())

    def rank(self, phrases: list[NameCandidate], search: NameSearch, subject_vectors: np.ndarray) -> list[RankedName]:
        """Rank the phrases, the nearest subjects with their fields, and pairs of the best of those."""
        if not self.group.texts:
            return []
        field_of = self.group.subjects
        listed = list(field_of)
        nearest = [listed[row] for row in largest(subject_vectors @ self._mean, _SUBJECTS_PER_GROUP)] if listed else []
        fields = {}
        for field in dict.fromkeys(field_of[subject] for subject in nearest):
            parts = [subject for subject in nearest if field_of[subject] == field]
            fields[field] = self._field_score(field, parts, search) * len(parts) / len(nearest)
        subjects = [self.group.subject(text) for text in dict.fromkeys([*nearest, *fields])]
        subject_stems = {subject.stems for subject in subjects}
        candidates = subjects + [phrase for phrase in phrases if phrase.stems not in subject_stems]
        if not candidates:
            return []

        vectors = np.array([search.vector_of[candidate.text] for candidate in candidates])
        retrievals = search.average_precision([[candidate.text] for candidate in candidates], self.group.members)
        # What the good candidates have in common is the group's subject, free of any one's wording.
        consensus = unit_rows(retrievals**2 @ vectors)
        ranked = _best_first(self._weigh(candidates, vectors, retrievals, consensus, fields))
        ranked = _with_divided_field(ranked, field_of)
        if halves_of := self._pairs(ranked):
            queries = list(halves_of.values())
            sums = np.array([search.vector_of[one] + search.vector_of[other] for one, other in queries])
            retrievals = search.average_precision(queries, self.group.members)
            ranked += self._weigh(list(halves_of), unit_rows(sums), retrievals, consensus, fields)
        return _best_first(ranked)

    def _field_score(self, field: str, parts: list[str], search: NameSearch) -> float:
        """Score a field by the average precision of its subjects together, less if one covers the group alone."""
        (retrieval,) = search.average_precision([parts], self.group.members)
        coverage = max((self.group.subject(subject).coverage for subject in parts if subject != field), default=0)
        return float(retrieval) * (1 - coverage)

    def _weigh(
        self,
        candidates: list[NameCandidate],
        vectors: np.ndarray,
        retrievals: np.ndarray,
        consensus: np.ndarray,
        fields: dict[str, float],
    ) -> list[RankedName]:
        """Gather the evidence for candidates whose `vectors` are (candidates, dimensions)."""
        cohesion = float(np.linalg.norm(self._mean))
        breadth = float(np.clip((_NARROW_COHESION - cohesion) / (_NARROW_COHESION - _BROAD_COHESION), 0, 1))
        centroid = unit_rows(self._mean)
        ranked = []
        for candidate, vector, retrieval in zip(candidates, vectors, retrievals, strict=True):
            evidence = _evidence_of_words(candidate) | {
                "similarity": float(vector @ centroid),
                "retrieval": float(retrieval),
                "subject": _support(candidate, float(retrieval)) if candidate.kind == "subject" else 0,
                "agreement": float(vector @ consensus),
                "field": breadth * fields.get(candidate.text, 0),
                "shared": (1 - breadth) * math.sqrt(candidate.coverage) * (1 - candidate.precision),
            }
            ranked.append(RankedName(candidate, evidence, vector))
        return ranked

    def _pairs(self, ranked: list[RankedName]) -> dict[NameCandidate, list[str]]:
        """Return names such as "Drupal and WordPress", for a group with two subjects, each with its two halves."""
        short = [name for name in ranked if name.candidate.kind in ("noun", "subject") and _is_short(name.candidate)]
        halves_of = {}
        for one, other in combinations(short[:_NAMES_TO_PAIR], 2):
            assert one.vector is not None and other.vector is not None
            text = joined(one.candidate.text, other.candidate.text, self.group.language)
            share_a_word = not set(one.candidate.stems).isdisjoint(other.candidate.stems)
            if text and not share_a_word and one.vector @ other.vector < _MAX_PAIR_SIMILARITY:
                pair = self.group.pair(text, one.candidate, other.candidate)
                halves_of[pair] = [one.candidate.text, other.candidate.text]
        return halves_of


def _with_divided_field(ranked: list[RankedName], field_of: dict[str, str]) -> list[RankedName]:
    """Credit the best name's field if more texts use another of its subjects, as when "tennis" leads "cricket"."""
    best = ranked[0]
    if best.candidate.kind != "subject":
        return ranked
    field = field_of[best.candidate.text]
    subjects = [name for name in ranked if name.candidate.kind == "subject"]
    in_field = [name for name in subjects if field_of[name.candidate.text] == field]
    most = max(name.evidence["exclusive coverage"] for name in in_field)
    credit = {"divided field": most - best.evidence["exclusive coverage"]}
    return [replace(name, evidence=name.evidence | credit) if name.candidate.text == field else name for name in ranked]


def _evidence_of_words(candidate: NameCandidate) -> dict[str, float]:
    """Return the evidence that needs no encoder."""
    is_phrase = candidate.kind not in ("subject", "text")
    is_proper_name = is_phrase and candidate.text != candidate.text.lower()
    # A word as short as "Net" has its capital from a table's row more often than from being a name.
    is_plain = not is_proper_name or (candidate.text.istitle() and len(candidate.text) <= _SHORT_WORD_LENGTH)
    is_bare_noun = is_phrase and " " not in candidate.text and is_plain and is_common_word(candidate.text.lower())
    return {
        "coverage": math.sqrt(candidate.coverage),
        "exclusive coverage": candidate.coverage * candidate.precision,
        "whole": candidate.whole_share,
        "verb": math.sqrt(candidate.coverage) if candidate.kind in ("action", "state") else 0,
        "one request": float(candidate.kind == "action" and candidate.coverage < _TYPICAL_SHARE),
        "rare": float(is_phrase and candidate.verbatim < _RARE_SHARE),
        "proper name": 1 - candidate.coverage if is_proper_name else 0,
        "bare noun": float(is_bare_noun),
        "clipped": float(bool(_CLIPPED_WORD.search(candidate.text))),
        "long": max(len(candidate.stems) - 2, 0),
        "text": float(candidate.kind == "text"),
        "pair": float(candidate.kind == "pair"),
    }


def _support(subject: NameCandidate, retrieval: float) -> float:
    """Score the support for a general subject, from 1 down to -1. A wrong one misleads more than a phrase."""
    by_meaning = retrieval / _SURE_RETRIEVAL
    by_words = subject.coverage * subject.precision / _SURE_COVERAGE
    return 2 * min(by_meaning + by_words, 1) - 1


def _is_short(candidate: NameCandidate) -> bool:
    """Return whether a name can be one half of a pair."""
    return len(candidate.text.split()) <= 2


def _best_first(names: list[RankedName]) -> list[RankedName]:
    return sorted(names, key=lambda name: -name.score)
