"""Names for themes: a phrase that holds for most of a theme's topics, or else the names of its largest two."""

from dataclasses import dataclass, replace

import numpy as np

from topicflow.describe.name_candidates import NameCandidate, PhraseIndex
from topicflow.describe.name_ranking import Meaning, RankedName
from topicflow.describe.phrases import joined
from topicflow.support.arrays import unit_rows

# A name holds for a topic if this share of the topic's texts have its words and those mark the theme,
_MIN_COVERAGE = 0.3
_MIN_PRECISION = 0.65
# or if it is this near to the topic's centroid, as a share of how near the topic's own best name is.
_MIN_RELATIVE_SIMILARITY = 0.62
# A topic's name that holds for this much of its theme is too broad for the topic, and may go to the theme.
_REACH_OF_A_THEME_NAME = 0.85
# One phrase is preferred to two names unless those account for this much more of the theme.
_PAIR_HANDICAP = 0.15
# A subject that is not a field must have its words in this share of the theme's texts.
_MIN_SUBJECT_COVERAGE = 0.15


@dataclass(frozen=True)
class Part:
    """One of a theme's topics: its name, the positions of its texts, and its own candidates, best first."""

    name: str
    members: np.ndarray
    ranking: list[RankedName]


def rank_theme_names(
    ranking: list[RankedName], parts: list[Part], index: PhraseIndex, meaning: Meaning | None
) -> list[RankedName]:
    """Rank a theme's names again by their reach: the share of its texts in topics for which the name holds.

    The names of its two largest topics, joined with "and", are one more candidate.
    """
    language = index.finder.languages[0]
    fields = set(index.finder.subjects(language).values())
    ranking = [name for name in ranking if _is_broad(name.candidate, fields)]
    if not ranking:
        return []
    n_texts = sum(len(part.members) for part in parts)
    reaches = np.zeros(len(ranking))
    for part in parts:
        reaches += _holds_for(part, ranking, index, meaning) * len(part.members) / n_texts
    ranked = [
        replace(name, evidence=name.evidence | {"reach": float(reach)})
        for name, reach in zip(ranking, reaches, strict=True)
    ]

    topic_names = {part.name.casefold() for part in parts}
    ranked = [
        name
        for name in ranked
        if name.candidate.text.casefold() not in topic_names or name.evidence["reach"] >= _REACH_OF_A_THEME_NAME
    ]

    halves = _largest_two(parts)
    if len(halves) == 2 and (text := joined(_as_half(halves[0]), _as_half(halves[1]), language)):
        reach = sum(len(part.members) for part in halves) / n_texts - _PAIR_HANDICAP
        candidate = NameCandidate(text, "pair", (), frozenset(), 0, 0, 0, 1)
        ranked.append(RankedName(candidate, ranking[0].evidence | {"reach": reach}))
    return sorted(ranked, key=lambda name: -name.score)


def _holds_for(part: Part, names: list[RankedName], index: PhraseIndex, meaning: Meaning | None) -> np.ndarray:
    """Return whether each name holds for a topic, of shape (names,)."""
    coverages = np.array([index.share_with(name.candidate.stems, part.members) for name in names])
    precisions = np.array([name.candidate.precision for name in names])
    holds = (coverages >= _MIN_COVERAGE) & (precisions >= _MIN_PRECISION)
    if meaning and part.ranking:
        centroid = unit_rows(meaning.vectors[part.members].mean(axis=0))
        similarities = np.array([name.vector for name in names]) @ centroid
        holds |= similarities >= _MIN_RELATIVE_SIMILARITY * part.ranking[0].evidence["similarity"]
    return holds


def _is_broad(candidate: NameCandidate, fields: set[str]) -> bool:
    """Return whether a name is a noun phrase, a whole field, or a subject whose words the theme has."""
    if candidate.kind == "subject":
        return candidate.text in fields or candidate.coverage >= _MIN_SUBJECT_COVERAGE
    return candidate.kind in ("noun", "linked")


def _largest_two(parts: list[Part]) -> list[Part]:
    """Return the largest topic whose name can be joined, and the next such whose name has none of its words."""
    joinable = sorted(filter(_as_half, parts), key=lambda part: -len(part.members))
    first_words = set(joinable[0].name.casefold().split()) if joinable else set()
    others = [part for part in joinable if first_words.isdisjoint(part.name.casefold().split())]
    return joinable[:1] + others[:1]


def _as_half(part: Part) -> str:
    """Return a topic's name as it is written after "and", or "" unless it is one plain, generated phrase."""
    for name in part.ranking:
        text = name.candidate.text
        if text.casefold() == part.name.casefold() and name.candidate.kind not in ("pair", "text"):
            return "" if " and " in text else text
    return ""
