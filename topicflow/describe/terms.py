"""What the describing functions know about the vocabulary."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

Embed = Callable[[Sequence[str]], np.ndarray]


class Terms:
    """`embed` is None where there is no encoder, and keywords are then chosen by counts alone."""

    def __init__(self, vocabulary: Vocabulary, language: str, embed: Embed | None = None) -> None:
        self.vocabulary, self.language, self.embed = vocabulary, language, embed
        self._stem = stemmer(language)
        self._vectors: dict[int, np.ndarray] = {}

    def words(self, term: int) -> list[str]:
        return self.vocabulary.terms[term].split(" ")

    def overlap(self, one: int, other: int) -> bool:
        """Whether two terms share a word, in any inflection or spelling."""
        return any(self._same_word(a, b) for a in self.words(one) for b in self.words(other))

    def _same_word(self, one: str, other: str) -> bool:
        if self.language in ("zh", "ja"):
            return one in other or other in one
        if one.replace("-", "") == other.replace("-", ""):
            return True
        # Stemmers keep apart pairs such as "Israel" and "Israeli".
        return _extends(self._stem(one), self._stem(other)) or _extends(one, other)

    def label(self, term: int) -> str:
        return self.vocabulary.labels[term]

    def prepare(self, terms: Iterable[int]) -> None:
        """Embed many terms in one call, which is much faster than a few at a time."""
        assert self.embed is not None
        if missing := sorted(set(terms) - self._vectors.keys()):
            self._vectors |= dict(zip(missing, self.embed([self.label(term) for term in missing]), strict=True))

    def vectors(self, terms: Sequence[int]) -> np.ndarray:
        self.prepare(terms)
        return np.array([self._vectors[term] for term in terms])

    @cached_property
    def nounlike(self) -> np.ndarray:
        """From 0 to 1. German spells its nouns with a capital, which settles it."""
        if self.language == "de":
            return np.array([label.rpartition(" ")[2][0].isupper() for label in self.vocabulary.labels], np.float32)
        # In English these endings mostly mark verbs and adverbs.
        unlikely = [
            self.language == "en" and bool(re.search(r"[^e]ed$|[^ip]ly$", term)) for term in self.vocabulary.terms
        ]
        return self.vocabulary.headedness * np.where(unlikely, 0.2, 1)

    @cached_property
    def are_phrases(self) -> np.ndarray:
        return np.array([" " in term for term in self.vocabulary.terms])

    @cached_property
    def phrases_with(self) -> dict[int, list[int]]:
        """For each word, the phrases that hold it."""
        found: dict[int, list[int]] = {}
        for term, column in self.vocabulary.index.items():
            for word in term.split(" ") if " " in term else ():
                if word in self.vocabulary.index:
                    found.setdefault(self.vocabulary.index[word], []).append(column)
        return found


def _extends(one: str, other: str) -> bool:
    """Equal, or the same but for a short ending on a long word."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) and len(long) - len(short) <= (len(short) >= 5) + (len(short) >= 6)
