"""Ranking the candidates for each group's name, by how well they pick out its texts from the others."""

import math
from dataclasses import dataclass

import numpy as np

from topicflow.arrays import largest, unit_rows
from topicflow.describe.name_candidates import GroupPhrases, NameCandidate
from topicflow.describe.subjects import general_subjects
from topicflow.describe.terms import Embed

# The weight of each piece of evidence. `benchmarks/names.py` measures them.
WEIGHTS = {
    "similarity": 1.0,
    "retrieval": 0.3,
    "agreement": 0.3,
    "coverage": 0.15,
    "precision": 0.0,
    "whole": 0.05,
    "subject": 0.05,
    "unseen_subject": 0.0,
    "single": 0.0,
    "long": -0.03,
    "verbal": 0.0,
    "linked": 0.0,
    "name": 0.0,
    "field": 0.1,
    "broad_subject": 0.0,
    "text": -0.2,
    "state": 0.0,
}

# The general subjects nearest to a group that become candidates.
_SUBJECTS_PER_GROUP = 6
# Retrieval is measured on at most this many texts, besides some of the group's own.
_MAX_RETRIEVED_TEXTS = 3000
_MIN_OWN_TEXTS = 50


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
    vector: np.ndarray | None

    @property
    def score(self) -> float:
        """The weighted sum of the evidence."""
        return sum(WEIGHTS[key] * value for key, value in self.evidence.items())


def rank_names(
    groups: list[GroupPhrases], shortlists: list[list[NameCandidate]], labels: np.ndarray, meaning: Meaning | None
) -> list[list[RankedName]]:
    """Rank each group's shortlisted phrases, with the general subjects nearest to it, best first."""
    if meaning is None:
        rankings = [[RankedName(each, _evidence_of_words(each), None) for each in listed] for listed in shortlists]
    else:
        rankings = _with_meaning(groups, shortlists, labels, meaning)
    return [sorted(ranking, key=lambda name: -name.score) for ranking in rankings]


def _with_meaning(
    groups: list[GroupPhrases], shortlists: list[list[NameCandidate]], labels: np.ndarray, meaning: Meaning
) -> list[list[RankedName]]:
    """Gather the evidence for every candidate, with one call of the encoder."""
    subjects = {language: general_subjects(language) for language in {group.language for group in groups}}
    texts = {candidate.text for shortlist in shortlists for candidate in shortlist}
    texts = sorted(texts.union(*subjects.values()))
    vector_of = dict(zip(texts, meaning.embed(texts), strict=True)) if texts else {}
    subject_vectors = {language: np.array([vector_of[text] for text in listed]) for language, listed in subjects.items()}

    rankings: list[list[RankedName]] = []
    for number, (group, candidates) in enumerate(zip(groups, shortlists, strict=True)):
        is_member = labels == number
        if not is_member.any():
            rankings.append([])
            continue
        centroid = unit_rows(meaning.vectors[is_member].mean(axis=0))
        if fields := subjects[group.language]:
            listed = list(fields)
            nearest = [listed[row] for row in largest(subject_vectors[group.language] @ centroid, _SUBJECTS_PER_GROUP)]
            general = [group.subject(text) for text in dict.fromkeys([*nearest, *map(fields.get, nearest)])]
            general_stems = {subject.stems for subject in general}
            candidates = general + [each for each in candidates if each.stems not in general_stems]
        vectors = np.array([vector_of[candidate.text] for candidate in candidates])
        rankings.append(_rank_group(candidates, vectors, centroid, is_member, meaning, fields) if candidates else [])
    return rankings


def _rank_group(
    candidates: list[NameCandidate], vectors: np.ndarray, centroid: np.ndarray, is_member: np.ndarray, meaning: Meaning, fields
) -> list[RankedName]:
    """Gather the evidence for one group's candidates, whose `vectors` are (candidates, dimensions)."""
    similarities = vectors @ centroid
    rows = np.union1d(np.arange(len(is_member))[:_MAX_RETRIEVED_TEXTS], np.flatnonzero(is_member)[:_MIN_OWN_TEXTS])
    retrieval = _average_precision(vectors @ meaning.vectors[rows].T, is_member[rows])
    # What the good candidates have in common is the subject of the group, free of any one's wording.
    consensus = unit_rows(retrieval**2 @ vectors)
    cohesion = float(np.linalg.norm(meaning.vectors[is_member].mean(axis=0)))
    breadth = max(0, 0.6 - cohesion) / 0.3
    nearest_fields = [fields[each.text] for each in candidates if each.kind == "subject"][:_SUBJECTS_PER_GROUP]
    ranked = []
    for row, candidate in enumerate(candidates):
        evidence = _evidence_of_words(candidate) | {
            "similarity": float(similarities[row]),
            "retrieval": float(retrieval[row]),
            "agreement": float(vectors[row] @ consensus),
            "field": breadth * nearest_fields.count(candidate.text) / _SUBJECTS_PER_GROUP,
            "broad_subject": breadth * (candidate.kind == "subject"),
        }
        ranked.append(RankedName(candidate, evidence, vectors[row]))
    return ranked


def _evidence_of_words(candidate: NameCandidate) -> dict[str, float]:
    """Return the evidence that needs no encoder."""
    is_subject = candidate.kind == "subject"
    return {
        "coverage": math.sqrt(candidate.coverage),
        "precision": candidate.precision,
        "whole": candidate.whole_share,
        "subject": float(is_subject),
        "unseen_subject": float(is_subject and candidate.coverage < 0.03),
        "single": float(len(candidate.stems) == 1 and not is_subject),
        "long": max(len(candidate.stems) - 2, 0),
        "verbal": float(candidate.kind in ("action", "state")),
        "text": float(candidate.kind == "text"),
        "state": float(candidate.kind == "state"),
        "linked": float(candidate.kind == "linked"),
        "name": float(not is_subject and not candidate.text.islower()) * (1 - candidate.coverage),
    }


def _average_precision(scores: np.ndarray, is_relevant: np.ndarray) -> np.ndarray:
    """Return each row's average precision, for `scores` of shape (queries, texts) and `is_relevant` of (texts,)."""
    hits = is_relevant[np.argsort(-scores, axis=1, kind="stable")]
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return (precisions * hits).sum(axis=1) / is_relevant.sum()
