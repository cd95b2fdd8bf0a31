"""A vocabulary's terms, with what is needed to choose keywords and names from them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

# Turns texts into vectors of shape (texts, dimensions).
Embed = Callable[[Sequence[str]], np.ndarray]

# In English, "-ed" and "-ly" mostly mark verbs and adverbs. Not so in "speed", "family" or "supply".
_VERB_OR_ADVERB_ENDING = re.compile(r"[^e]ed$|[^ip]ly$")
# A word with such an ending is seldom a noun, but can be.
_VERB_OR_ADVERB_FACTOR = 0.2


class Terms:
    """The words, spellings, vectors and likely word classes of a vocabulary's terms.

    A term is given by its column in the vocabulary. `embed` is None where there is no encoder, and keywords are then
    chosen by counts alone.
    """

    def __init__(self, vocabulary: Vocabulary, language: str, embed: Embed | None = None) -> None:
        self.vocabulary = vocabulary
        self.language = language
        self.embed = embed
        self._stem = stemmer(language)
        self._vectors: dict[int, np.ndarray] = {}

    def words(self, term: int) -> list[str]:
        """A term's one or two words, in lower case."""
        return self.vocabulary.terms[term].split(" ")

    def label(self, term: int) -> str:
        """A term as the corpus spells it."""
        return self.vocabulary.labels[term]

    def overlap(self, one: int, other: int) -> bool:
        """Whether two terms share a word, in any inflection or spelling."""
        return any(self._same_word(word, other_word) for word in self.words(one) for other_word in self.words(other))

    def _same_word(self, one: str, other: str) -> bool:
        """Whether two lower-case words are forms of one."""
        if self.language in ("zh", "ja"):
            return one in other or other in one
        if one[:1] != other[:1] and self._stem(one)[:1] != self._stem(other)[:1]:
            return False
        if one.replace("-", "") == other.replace("-", ""):
            return True
        # Stemmers keep apart pairs such as "Israel" and "Israeli", so equal stems are not enough.
        return _same_but_for_ending(self._stem(one), self._stem(other)) or _same_but_for_ending(one, other)

    def prepare(self, terms: Iterable[int]) -> None:
        """Embed many terms in one call, which is much faster than a few at a time."""
        assert self.embed is not None
        missing = sorted(set(terms) - self._vectors.keys())
        if missing:
            vectors = self.embed([self.label(term) for term in missing])
            self._vectors.update(zip(missing, vectors, strict=True))

    def vectors(self, terms: Sequence[int]) -> np.ndarray:
        """The terms' embeddings, of shape (terms, dimensions)."""
        self.prepare(terms)
        return np.array([self._vectors[term] for term in terms])

    @cached_property
    def noun_scores(self) -> np.ndarray:
        """How likely each term is to be a noun, or to end in one, from 0 to 1."""
        if self.language == "de":
            # German spells its nouns with a capital, which settles it.
            last_words = [label.split(" ")[-1] for label in self.vocabulary.labels]
            return np.array([word[0].isupper() for word in last_words], np.float32)
        factors = np.ones(len(self.vocabulary.terms))
        if self.language == "en":
            for column, term in enumerate(self.vocabulary.terms):
                if _VERB_OR_ADVERB_ENDING.search(term):
                    factors[column] = _VERB_OR_ADVERB_FACTOR
        return self.vocabulary.headedness * factors

    @cached_property
    def are_phrases(self) -> np.ndarray:
        """Whether each term is a phrase of two words."""
        return np.array([" " in term for term in self.vocabulary.terms])

    @cached_property
    def phrases_with(self) -> dict[int, list[int]]:
        """For each word that is in any phrase, those phrases."""
        index = self.vocabulary.index
        phrases: dict[int, list[int]] = {}
        for term, column in index.items():
            if " " not in term:
                continue
            for word in term.split(" "):
                if word in index:
                    phrases.setdefault(index[word], []).append(column)
        return phrases


def _same_but_for_ending(one: str, other: str) -> bool:
    """Whether two words are equal, or one is the other with a short ending. "Plan" is too short to take one."""
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) >= 6:
        max_ending = 2
    elif len(shorter) == 5:
        max_ending = 1
    else:
        max_ending = 0
    return longer.startswith(shorter) and len(longer) - len(shorter) <= max_ending
