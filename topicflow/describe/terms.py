"""What the describing functions know about the vocabulary."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary

Embed = Callable[[Sequence[str]], np.ndarray]


class Terms:
    """`embed` is None where there is no encoder, and keywords are then chosen by counts alone."""

    def __init__(self, vocabulary: Vocabulary, language: str, embed: Embed | None = None) -> None:
        self.vocabulary, self.language, self.embed = vocabulary, language, embed
        self._stem = stemmer(language)

    def words(self, term: int) -> list[str]:
        return self.vocabulary.terms[term].split(" ")

    def stems(self, term: int) -> set[str]:
        return {self._stem(word) for word in self.words(term)}

    def label(self, term: int) -> str:
        return self.vocabulary.labels[term]

    def vectors(self, terms: Sequence[int] | np.ndarray) -> np.ndarray:
        assert self.embed is not None
        return unit_rows(self.embed([self.label(term) for term in terms]))

    @cached_property
    def phrases_with(self) -> dict[int, list[int]]:
        """For each word, the phrases that hold it."""
        found: dict[int, list[int]] = {}
        for term, column in self.vocabulary.index.items():
            for word in term.split(" ") if " " in term else ():
                if word in self.vocabulary.index:
                    found.setdefault(self.vocabulary.index[word], []).append(column)
        return found
