"""The terms that topics are described in, fixed when a model is fitted."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from topicflow.text.phrases import find_phrases

_UNSPACED = re.compile(r"(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])")
_COMMONEST_SHARE = 0.6
_ENOUGH_TERMS = 30
_BEFORE_VERBS = {"to", "i", "we", "you", "he", "she", "they", "it", "not", "be", "is", "are", "was", "were", "will"}
_AFTER_VERBS = {
    "the",
    "a",
    "an",
    "my",
    "our",
    "his",
    "her",
    "their",
    "its",
    "me",
    "us",
    "him",
    "them",
    "that",
    "nothing",
}


@dataclass(frozen=True)
class Vocabulary:
    """`terms` are in lower case, a phrase being two words and a space. `labels` spell them as the corpus does.

    `headedness` is how often a term stands where a noun would, from 0 to 1. It needs no tagger, and is rough.
    """

    terms: list[str]
    labels: list[str]
    headedness: np.ndarray

    @cached_property
    def index(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def _phrases(self) -> dict[tuple[str, ...], int]:
        return {tuple(term.split(" ")): column for term, column in self.index.items() if " " in term}

    def extended(self, other: "Vocabulary") -> "Vocabulary":
        """With the other's new terms after its own, which keep their columns."""
        new = [column for column, term in enumerate(other.terms) if term not in self.index]
        terms, labels = ([names[column] for column in new] for names in (other.terms, other.labels))
        return Vocabulary(
            self.terms + terms, self.labels + labels, np.concatenate([self.headedness, other.headedness[new]])
        )

    def count(self, documents: Sequence[Sequence[str]]) -> sparse.csr_matrix:
        """Counts of shape (documents, terms). The words of a phrase count on their own too."""
        index, phrases = self.index, self._phrases
        columns: list[int] = []
        ends = [0]
        for words in documents:
            lower = [word.lower() for word in words]
            columns += [index[word] for word in lower if word in index]
            columns += [phrases[pair] for pair in pairwise(lower) if pair in phrases]
            ends.append(len(columns))
        shape = len(documents), len(self.terms)
        counts = sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), shape=shape)
        counts.sum_duplicates()
        return counts


def build_vocabulary(
    documents: Sequence[Sequence[str]],
    stop_words: set[str],
    *,
    min_documents: int = 2,
    max_terms: int = 30_000,
    phrases: bool = True,
) -> Vocabulary:
    """Limits count documents. They give way, one after another, on a corpus too small to leave enough terms."""
    lowered = [[word.lower() for word in words] for words in documents]
    words_seen = Counter(word for words in lowered for word in set(words) if word)
    content = {word: n for word, n in words_seen.items() if word not in stop_words and len(word) > 1}
    unused = words_seen.keys() - content.keys()
    pairs = find_phrases(lowered, unused, max(3, min_documents)) if phrases and content else set()
    content |= Counter(" ".join(pair) for words in lowered for pair in pairs.intersection(pairwise(words)))
    for least, most in (min_documents, _COMMONEST_SHARE * len(documents)), (1, len(documents)):
        kept = {term: n for term, n in content.items() if least <= n <= most}
        if len(kept) >= _ENOUGH_TERMS:
            break
    kept = kept or words_seen
    terms = sorted(sorted(kept, key=lambda term: (-kept[term], term))[:max_terms])
    return Vocabulary(terms, _spellings(documents, terms), _headedness(lowered, terms, unused))


def _headedness(documents: Iterable[Sequence[str]], terms: list[str], stop_words: set[str]) -> np.ndarray:
    """A noun tends to end a run of content words, and in English is not followed by its object or led by "to"."""
    seen: Counter[str] = Counter()
    nounlike: Counter[str] = Counter()
    for words in documents:
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            seen[word] += 1
            ends_run = not after or after in stop_words
            nounlike[word] += ends_run and before not in _BEFORE_VERBS and after not in _AFTER_VERBS
    heads = [term.rpartition(" ")[2] for term in terms]
    return np.array([(nounlike[head] + 0.5) / (seen[head] + 1) for head in heads], np.float32)


def _spellings(documents: Iterable[Sequence[str]], terms: list[str]) -> list[str]:
    """Each term's commonest spelling, such as "NASA". Capitals that open a sentence or fill a headline say little."""
    wanted = set(terms)
    votes: dict[str, Counter[str]] = {term: Counter() for term in terms}
    for words in documents:
        for before, word in pairwise(["", *words]):
            lower = word.lower()
            telling = word == lower or (before.islower() and bool(before))
            if lower in wanted:
                votes[lower][word] += 100 if telling else 1
            if (phrase := f"{before.lower()} {lower}") in wanted:
                votes[phrase][f"{before} {word}"] += 10 if telling else 1
    best = {term: min(votes[term].items(), key=lambda vote: (-vote[1], vote[0]))[0] for term in terms}
    # A phrase met only in headlines takes its words' usual spellings.
    spelled = (" ".join(best.get(w.lower(), w) if w.isupper() else w for w in best[term].split(" ")) for term in terms)
    return [_UNSPACED.sub("", spelling) for spelling in spelled]
