"""Ranking the candidates for each group's name by a logistic regression on the evidence, and choosing distinct names.

The weights are in `weights/names.json`, which `training/name_ranker.py` fits.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import combinations

import numpy as np

from topicflow.describe.keywords import Embed
from topicflow.describe.name_candidates import GroupPhrases, NameCandidate
from topicflow.describe.name_evidence import GroupMeaning, NameSpace, evidence_of_words
from topicflow.describe.phrases import capitalised, joined
from topicflow.support.arrays import largest, unit_rows
from topicflow.text.stems import stemmer

# So many of each topic's phrases are rivals to every name.
_RIVALS_PER_GROUP = 20
# The general subjects nearest to a group that become candidates, with their fields.
_SUBJECTS_PER_GROUP = 5
# So do this many of the subjects and fields that have most of the texts' votes.
_MOST_VOTED = 4
# Pairs are made from this many of the nearest names, and this many become candidates.
_NAMES_TO_PAIR = 6
_PAIRS_PER_GROUP = 2
# Two names say the same thing if their similarities to the group's texts are correlated more than this.
_MAX_PAIR_CORRELATION = 0.3
# Each half of a pair is in this share of the group's texts without the other half.
_MIN_SHARE_OF_A_HALF = 0.1
# A name can win only if it is likelier to be usable than not.
_MIN_SCORE = 0.0
# A general subject counts as the texts' own words if this share of them have it.
_MIN_SPOKEN_SHARE = 0.1
# If not, it needs this score. Just below it, over two fifths of the best-ranked subjects were rated poor.
_MIN_UNSPOKEN_SCORE = 0.5
# A name is true of most texts if this share of them bear it out one by one,
_MOST = 0.5
# or if this share have its words, which misses their abbreviations and synonyms.
_MOST_BY_WORDS = 0.4
# Votes miss many texts of a broad subject. This share is enough for a name with a chance of 94%, or one for which
# over two thirds of the texts stand out.
_MOST_IF_SURE = 1 / 3
_SURE_SCORE = 2.75
_MOST_STANDING_OUT = 2 / 3
# A subject speaks for its field if it has this share of the field's texts, which leaves no rival near it.
_MOST_OF_A_FIELD = 0.6
# Words that this share of the other texts have, and a third as often as the group, name the corpus and not the group.
_COMMON_SHARE = 0.1
# Two names that differ only in these words are the same name.
_SMALL_WORDS = frozenset(["of", "the", "a", "an", "and", "for", "in", "on", "to", "with", "my", "s"])


@dataclass(frozen=True)
class RankedName:
    """A candidate, and what is known of it.

    Attributes:
        candidate: The phrase.
        evidence: What the score is computed from.
        score: The log-odds that it is a usable name.
        true_of: The positions of the texts that bear it out, by having its words or by their meaning.
        share: The share of the group's texts that those are.
        field: The field that it is in, if it is a general subject.
        holds: Whether it is true of most of the texts. Only an encoder can show that it is not.
    """

    candidate: NameCandidate
    evidence: dict[str, float]
    score: float
    true_of: frozenset[int] = frozenset()
    share: float = 0.0
    field: str = ""
    holds: bool = True


def name_space(groups: list[GroupPhrases], text_vectors: np.ndarray, embed: Embed) -> NameSpace | None:
    """Embed the groups' phrases and the general subjects as rival names. With no phrase there is nothing to rank."""
    phrases = {each.text for group in groups for each in group.shortlist(_RIVALS_PER_GROUP, may_quote=False)}
    rivals = sorted(phrases.union(*(group.subjects for group in groups)))
    return NameSpace(text_vectors, embed, rivals) if phrases else None


def rank_names(
    groups: list[GroupPhrases], space: NameSpace | None, n_phrases: int, *, may_quote: bool
) -> list[list[RankedName]]:
    """Rank `n_phrases` of each group's phrases, the general subjects nearest to it and some pairs, best first.

    With no `space`, the phrases are ranked by their words alone.
    """
    shortlists = [group.shortlist(n_phrases, may_quote=may_quote) for group in groups]
    if space is None:
        return [_rank_by_words(group, phrases) for group, phrases in zip(groups, shortlists, strict=True)]
    # One call to the encoder is much quicker than one for each group.
    space.vectors([candidate.text for phrases in shortlists for candidate in phrases])
    return [_rank_by_meaning(group, phrases, space) for group, phrases in zip(groups, shortlists, strict=True)]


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


def borne_out(ranking: list[RankedName]) -> list[RankedName]:
    """Leave out the names that the evidence is against.

    A general subject that the texts seldom mention can be plainly false. It needs a higher score, and must beat all
    the names that are in their own words.
    """
    likely = [name for name in ranking if name.score >= _MIN_SCORE and name.holds]
    to_beat = max([_MIN_UNSPOKEN_SCORE, *(name.score for name in likely if _is_spoken(name.candidate))])
    return [name for name in likely if _is_spoken(name.candidate) or name.score >= to_beat]


def composed_name(text: str, score: float) -> RankedName:
    """Return a name that was put together from other groups' names, and so has no evidence of its own."""
    return RankedName(NameCandidate(text, "pair", (), frozenset(), 0, 0, 0, 1, 0), {}, score)


def _is_spoken(candidate: NameCandidate) -> bool:
    return candidate.kind != "subject" or candidate.verbatim >= _MIN_SPOKEN_SHARE


def _rank_by_words(group: GroupPhrases, phrases: list[NameCandidate]) -> list[RankedName]:
    names = [
        RankedName(phrase, found, _score(found, "words"), phrase.texts, phrase.coverage)
        for phrase, found in zip(phrases, evidence_of_words(phrases, group.language), strict=True)
    ]
    return sorted(names, key=lambda name: -name.score)


def _rank_by_meaning(group: GroupPhrases, phrases: list[NameCandidate], space: NameSpace) -> list[RankedName]:
    if not phrases:
        return []
    meaning = GroupMeaning(space, group.members)
    field_of = group.subjects
    listed = list(field_of)
    nearest = [listed[row] for row in largest(space.subject_vectors(listed) @ meaning.centroid, _SUBJECTS_PER_GROUP)]
    fields = [field_of[subject] for subject in nearest]
    votes = meaning.votes(field_of)
    most_voted = sorted(votes, key=lambda subject: -len(votes[subject]))[:_MOST_VOTED]
    subjects = [group.subject(text) for text in dict.fromkeys([*nearest, *fields, *most_voted])]
    subject_stems = {subject.stems for subject in subjects}
    candidates = subjects + [phrase for phrase in phrases if phrase.stems not in subject_stems]
    vectors = space.vectors([candidate.text for candidate in candidates])
    true_of = []
    for candidate, fits in zip(candidates, meaning.fits(vectors), strict=True):
        by_meaning = votes.get(candidate.text, ()) if candidate.kind == "subject" else meaning.tried[fits].tolist()
        true_of.append(candidate.texts.union(by_meaning).intersection(group.texts))
    for pair, first, second in _pairs(group, candidates, vectors, meaning):
        candidates.append(pair)
        vectors = np.vstack([vectors, unit_rows(vectors[first] + vectors[second])])
        true_of.append(true_of[first] | true_of[second])

    of_meaning = meaning.evidence(vectors)
    evidence = evidence_of_words(candidates, group.language)
    for row, (candidate, found) in enumerate(zip(candidates, evidence, strict=True)):
        found |= {key: float(values[row]) for key, values in of_meaning.items()}
        is_subject = candidate.kind == "subject"
        found |= {
            # The share of the texts that bear it out one by one.
            "true of texts": len(true_of[row]) / len(group.texts),
            "pair": float(candidate.kind == "pair"),
            # A general subject is well formed, but nothing shows that it is true save the texts' words and meaning.
            "subject": float(is_subject),
            "subject coverage": is_subject * found["coverage"],
            "subject outdone": is_subject * found["outdone"],
            "subject fits texts": is_subject * found["fits texts"],
            # The share of the nearest subjects that are in it, if it is a field.
            "field": is_subject * fields.count(candidate.text) / _SUBJECTS_PER_GROUP,
        }
    names = []
    for candidate, found, texts in zip(candidates, evidence, true_of, strict=True):
        score = _score(found, "meaning")
        holds = _is_true_of_most(candidate, found, score)
        if group.share_elsewhere(candidate) >= max(_COMMON_SHARE, candidate.coverage / 3):
            score = min(score, _MIN_SCORE)
        field = field_of[candidate.text] if candidate.kind == "subject" else ""
        names.append(RankedName(candidate, found, score, texts, found["true of texts"], field, holds))
    names = _widened_to_fields(names, meaning.votes(field_of, per_text=1), len(meaning.tried))
    return sorted(names, key=lambda name: -name.score)


def _is_true_of_most(candidate: NameCandidate, evidence: dict[str, float], score: float) -> bool:
    # These shares leave out the text that a phrase was taken from, which is no evidence for it.
    with_words = evidence["coverage"] ** 2
    with_phrase = evidence["verbatim"] ** 2
    # A proper name is near to any text on others of its kind, so only the texts that say it bear it out.
    if evidence["proper name"]:
        return with_phrase >= _MOST_IF_SURE
    has_words = candidate.coverage >= _MOST_BY_WORDS
    # Between them, any two of a group's phrases are near to most of its texts.
    if has_words or candidate.kind == "pair":
        return has_words
    # A phrase that hardly any of them have may be a proper name too, in a script that has no capitals.
    if candidate.kind != "subject" and with_words < _MIN_SPOKEN_SHARE:
        return False
    is_sure = score >= _SURE_SCORE or evidence["stands out"] > _MOST_STANDING_OUT
    return evidence["true of texts"] >= (_MOST_IF_SURE if is_sure else _MOST)


def _widened_to_fields(names: list[RankedName], first_votes: dict[str, set[int]], n_texts: int) -> list[RankedName]:
    """Pass a general subject's score to its field, if the texts spread over the field.

    "Music" fits any text on the arts a little. So the texts that say it, or have it as their very nearest, must be
    most of the topic, or else most of those in its field.
    """
    by_text = {name.candidate.text: name for name in names}
    for name in names:
        field = by_text.get(name.field)
        if not (field and field.holds) or name.field == name.candidate.text:
            continue
        n_own = len(name.candidate.texts.union(first_votes.get(name.candidate.text, ())))
        n_in_field = len(first_votes.get(name.field, ()))
        is_most_of_topic = n_own >= _MOST * n_texts or name.candidate.coverage >= _MOST_BY_WORDS
        is_most_of_field = _is_spoken(name.candidate) and n_own >= _MOST_OF_A_FIELD * n_in_field
        if not (name.holds and (is_most_of_topic or is_most_of_field)):
            by_text[name.candidate.text] = replace(name, holds=False)
            by_text[name.field] = replace(field, score=max(field.score, name.score))
    return list(by_text.values())


def _pairs(
    group: GroupPhrases, candidates: list[NameCandidate], vectors: np.ndarray, meaning: GroupMeaning
) -> list[tuple[NameCandidate, int, int]]:
    """Return names such as "Drupal and WordPress", whose halves suit different texts, each with their two rows."""
    nearest_first = largest(vectors @ meaning.centroid, len(candidates))
    halves = [row for row in nearest_first if _can_be_half(candidates[row])][:_NAMES_TO_PAIR]
    scores = meaning.scores(vectors)
    deviations = unit_rows(scores - scores.mean(axis=1, keepdims=True))
    pairs = []
    for first, second in combinations(halves, 2):
        if deviations[first] @ deviations[second] > _MAX_PAIR_CORRELATION:
            continue
        one, other = candidates[first], candidates[second]
        text = joined(one.text, other.text, group.language)
        n_own_texts = min(len(one.texts - other.texts), len(other.texts - one.texts))
        are_distinct = n_own_texts >= _MIN_SHARE_OF_A_HALF * len(group.texts) and set(one.stems).isdisjoint(other.stems)
        if text and are_distinct and not group.index.finder.has_ignored(text):
            pairs.append((group.pair(text, one, other), first, second))
    pairs.sort(key=lambda pair: -unit_rows(vectors[pair[1]] + vectors[pair[2]]) @ meaning.centroid)
    return pairs[:_PAIRS_PER_GROUP]


def _can_be_half(candidate: NameCandidate) -> bool:
    """Return whether a name is a short noun phrase that several of the texts have."""
    return candidate.kind in ("noun", "subject") and len(candidate.text.split()) <= 2 and len(candidate.texts) > 1


def _score(evidence: dict[str, float], model: str) -> float:
    # A new kind of evidence counts for nothing until the weights are fitted again.
    weights = _weights()[model]
    return sum(weights.get(key, 0) * value for key, value in evidence.items())


@cache
def _weights() -> dict[str, dict[str, float]]:
    """Return the weights for use with an encoder, under "meaning", and without one, under "words"."""
    return json.loads((files(__package__) / "weights" / "names.json").read_text(encoding="utf-8"))
