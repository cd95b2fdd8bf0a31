"""Ranking the noun phrases and general subjects that could title a chapter, by a weighted sum of evidence."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from topicflow.describe.phrases import PhraseFinder, PhraseUses, TextPhrases, joined, pool
from topicflow.describe.phrases.other_languages import UNSPACED
from topicflow.describe.phrases.word_classes import is_common_word
from topicflow.describe.subjects import general_subjects
from topicflow.support.arrays import largest, unit_rows

# Weights of the evidence for a title, chosen on the headings of the segmenter's training corpora.
# These choose the phrases to embed.
SHORTLIST_WEIGHTS = {
    # The logarithm of the number of times that it is used.
    "uses": 0.15,
    # How much its words mark the chapter: all of them, and the one that does so least.
    "word weight": 0.35,
    "weakest word": 0.1,
    # From 1 if it opens the chapter, falling to 0.
    "early": 0.35,
    # The share of its uses in which it stood alone.
    "whole": 0.1,
    # It is one word.
    "single": -0.05,
    # For each content word after the second.
    "long": -0.03,
    # It is two noun phrases and a link, seen once, which may be chance.
    "chance link": -0.05,
}
# These choose the title.
WEIGHTS = SHORTLIST_WEIGHTS | {
    "uses": 0.04,
    "word weight": 0.16,
    "early": 0.2,
    "whole": 0.05,
    "single": -0.06,
    # The cosines with the chapter, with what sets it apart, with its opening, and with the other good titles.
    "similarity": 1.05,
    "contrast": 0.28,
    "opening": 0.35,
    "agreement": 0.3,
    # It is one ordinary noun, or has a proper name.
    "bare noun": -0.05,
    "proper name": 0.04,
    # It is a general subject, and so well formed.
    "subject": 0.14,
    # It joins two titles, which always lie nearer to the chapter than one.
    "pair": -0.12,
}

# One phrase is embedded for every so many tokens of a chapter, which keeps the cost a small share of its own.
_TOKENS_PER_PHRASE = 40
_FEWEST_PHRASES = 4
_MOST_PHRASES = 24
_SUBJECTS_PER_CHAPTER = 3
# Pairs are made from this many of the best titles.
_TITLES_TO_PAIR = 4
# Half of a pair stands alone in this share of its uses.
_MIN_WHOLE_SHARE = 0.5
# Two titles with a larger cosine say the same thing.
_MAX_PAIR_SIMILARITY = 0.6
# A phrase that first comes after this many tokens is half as early as one that opens the chapter.
_OPENING_TOKENS = 40


@dataclass(frozen=True)
class Title:
    """A phrase that could title a chapter, the evidence for it under the keys of `WEIGHTS`, and its content words."""

    text: str
    stems: tuple[str, ...]
    evidence: dict[str, float]

    @property
    def score(self) -> float:
        """The weighted sum of the evidence."""
        return _weighted(self.evidence, WEIGHTS)


@dataclass(frozen=True)
class ChapterVectors:
    """Unit embeddings of a chapter, of its opening, and of what sets it apart from the rest of its document."""

    whole: np.ndarray
    opening: np.ndarray
    contrast: np.ndarray


class ChapterWords:
    """A chapter's phrases, and how much each of its words marks it within its document."""

    def __init__(self, text: TextPhrases, weights: dict[str, float], finder: PhraseFinder) -> None:
        self.text = text
        self.weights = weights
        self._finder = finder

    def shortlist(self) -> list[Title]:
        """Return the phrases that are worth embedding, going by their words alone."""
        count = min(max(self.text.n_tokens // _TOKENS_PER_PHRASE, _FEWEST_PHRASES), _MOST_PHRASES)
        phrases = [phrase for phrase in pool([self.text]) if phrase.kind in ("noun", "linked") and phrase.whole_share]
        phrases.sort(key=lambda phrase: -_weighted(self._evidence(phrase), SHORTLIST_WEIGHTS))
        titles = []
        for phrase in phrases[:count]:
            text = self._finder.write(phrase)
            is_name = text != text.lower() and self.text.language != "de"
            is_bare_noun = len(phrase.stems) == 1 and not is_name and is_common_word(text)
            evidence = self._evidence(phrase) | {"proper name": float(is_name), "bare noun": float(is_bare_noun)}
            titles.append(Title(text, phrase.stems, evidence))
        return titles

    def subject(self, text: str) -> Title:
        """Return a general subject as a title."""
        stems = self.stems_of(text)
        return Title(text, stems, self._word_evidence(stems) | {"subject": 1.0, "whole": 1.0})

    def may_have(self, title: str) -> bool:
        """Return whether a title is free of the user's stop words."""
        return not self._finder.has_ignored(title)

    def stems_of(self, text: str) -> tuple[str, ...]:
        """Return the stems of the content words of a sentence or a phrase of the chapter."""
        if self.text.language in UNSPACED:
            return tuple(stem for stem in self.weights if stem in text) or (text,)
        return self._finder.stems(text, self.text.language)

    def _evidence(self, phrase: PhraseUses) -> dict[str, float]:
        return self._word_evidence(phrase.stems) | {
            "uses": math.log(len(phrase.uses)) * min(len(phrase.stems), 2) / 2,
            "early": _OPENING_TOKENS / (_OPENING_TOKENS + phrase.uses[0].position),
            "whole": phrase.whole_share,
            "single": float(len(phrase.stems) == 1),
            "long": max(len(phrase.stems) - 2, 0),
            "chance link": float(phrase.kind == "linked" and len(phrase.uses) == 1),
        }

    def _word_evidence(self, stems: tuple[str, ...]) -> dict[str, float]:
        weights = [self.weights.get(stem, 0) for stem in stems] or [0]
        return {"word weight": math.sqrt(sum(weight**2 for weight in weights)), "weakest word": min(weights)}


def read_chapters(texts: Sequence[str], words: Sequence[Sequence[str]], finder: PhraseFinder) -> list[ChapterWords]:
    """Find the phrases of a document's chapters. A word weighs up to 1 in a chapter that has many of its uses."""
    found = [finder.find(text, chapter_words) for text, chapter_words in zip(texts, words, strict=True)]
    in_document = Counter(stem for chapter in found for stem in chapter.stems)
    chapters = []
    for chapter in found:
        counts = Counter(chapter.stems)
        weights = {stem: math.log1p(count) * math.sqrt(count / in_document[stem]) for stem, count in counts.items()}
        heaviest = max(weights.values(), default=1)
        chapters.append(ChapterWords(chapter, {stem: weight / heaviest for stem, weight in weights.items()}, finder))
    return chapters


def rank_titles(
    chapter: ChapterWords,
    phrases: list[Title],
    vectors: ChapterVectors,
    vector_of: dict[str, np.ndarray],
    subject_vectors: np.ndarray,
) -> list[Title]:
    """Rank a chapter's phrases, the general subjects nearest to it, and pairs of the best of those, best first."""
    if not phrases:
        return []
    listed = list(general_subjects(chapter.text.language))
    nearest: list[int] = largest(subject_vectors @ vectors.whole, _SUBJECTS_PER_CHAPTER).tolist() if listed else []
    phrase_stems = {phrase.stems for phrase in phrases}
    subjects = [chapter.subject(listed[row]) for row in nearest if chapter.may_have(listed[row])]
    titles = phrases + [subject for subject in subjects if subject.stems not in phrase_stems]
    title_vectors = np.array([vector_of[title.text] for title in titles])
    consensus = unit_rows(np.maximum(title_vectors @ vectors.whole, 0) ** 2 @ title_vectors)

    def weighed(title: Title, vector: np.ndarray) -> Title:
        evidence = title.evidence | {
            "similarity": float(vector @ vectors.whole),
            "contrast": float(vector @ vectors.contrast),
            "opening": float(vector @ vectors.opening),
            "agreement": float(vector @ consensus),
        }
        return Title(title.text, title.stems, evidence)

    ranked = _best_first([weighed(title, vector) for title, vector in zip(titles, title_vectors, strict=True)])
    short = list(filter(_can_be_paired, ranked))
    for one, other in combinations(short[:_TITLES_TO_PAIR], 2):
        text = joined(one.text, other.text, chapter.text.language)
        are_alike = vector_of[one.text] @ vector_of[other.text] >= _MAX_PAIR_SIMILARITY
        if text and not are_alike and set(one.stems).isdisjoint(other.stems):
            vector = unit_rows(vector_of[one.text] + vector_of[other.text])
            ranked.append(weighed(_pair(text, one, other), vector))
    return _best_first(ranked)


def _can_be_paired(title: Title) -> bool:
    """Return whether a title is short, and is used again or is a general subject whose words the chapter has."""
    if title.evidence.get("subject"):
        is_borne_out = title.evidence["weakest word"] > 0
    else:
        is_borne_out = title.evidence["uses"] > 0 and title.evidence["whole"] >= _MIN_WHOLE_SHARE
    return is_borne_out and len(title.text.split()) <= 2


def _pair(text: str, one: Title, other: Title) -> Title:
    """Return the title that joins two others, with the mean of the evidence of their words."""
    evidence = {key: (one.evidence.get(key, 0) + other.evidence.get(key, 0)) / 2 for key in WEIGHTS}
    return Title(text, one.stems + other.stems, evidence | {"pair": 1.0, "single": 0, "bare noun": 0})


def _weighted(evidence: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weights[key] * value for key, value in evidence.items())


def _best_first(titles: list[Title]) -> list[Title]:
    return sorted(titles, key=lambda title: -title.score)


def chapter_vectors(vectors: np.ndarray, tokens: np.ndarray, starts: Sequence[int]) -> list[ChapterVectors]:
    """Pool a document's (units, dimensions) `vectors` for the chapters that begin at the units `starts`."""
    weighted = vectors * tokens[:, None]
    document = unit_rows(weighted.sum(axis=0))
    pooled = []
    for chapter, chapter_tokens in zip(np.split(weighted, starts[1:]), np.split(tokens, starts[1:]), strict=True):
        whole = unit_rows(chapter.sum(axis=0))
        tokens_before = np.cumsum(chapter_tokens) - chapter_tokens
        opening = unit_rows(0.5 ** (tokens_before / _OPENING_TOKENS) @ chapter)
        pooled.append(ChapterVectors(whole, opening, whole - (whole @ document) * document))
    return pooled
