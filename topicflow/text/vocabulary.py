"""The terms that topics are described in, fixed when a model is fitted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from topicflow.text.coding import CodedWords
from topicflow.text.phrases import find_phrases

_UNSPACED = re.compile(r"(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])")
_COMMONEST_SHARE = 0.6
_ENOUGH_TERMS = 30
_BEFORE_VERBS = {"to", "i", "we", "you", "he", "she", "they", "it", "not", "be", "is", "are", "was", "were", "will"}
_AFTER_VERBS = {"the", "a", "an", "that", "nothing"} | {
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
        coded = CodedWords(documents)
        columns = np.array([self.index.get(word, -1) for word in coded.words])[coded.codes]
        words, known = np.flatnonzero(columns >= 0), coded.index
        phrases = {
            (known[a], known[b]): column for (a, b), column in self._phrases.items() if a in known and b in known
        }
        starts, which = coded.find_pairs(list(phrases))
        found = np.concatenate([columns[words], np.array(list(phrases.values()), np.int64)[which]])
        return coded.tally(np.concatenate([words, starts]), found, len(self.terms))


def build_vocabulary(
    documents: Sequence[Sequence[str]],
    stop_words: set[str],
    *,
    min_documents: int = 2,
    max_terms: int = 30_000,
    phrases: bool = True,
) -> Vocabulary:
    """Limits count documents. They give way, one after another, on a corpus too small to leave enough terms."""
    coded = CodedWords(documents)
    is_content = coded.where(lambda word: word not in stop_words and len(word) > 1)
    words_seen = {word: n for word, n in zip(coded.words, coded.holders().tolist(), strict=True) if word}
    content = {word: n for word, n in words_seen.items() if is_content[coded.index[word]]}
    pairs = find_phrases(coded, is_content, max(3, min_documents)) if phrases and content else []
    starts, which = coded.find_pairs(pairs)
    for (first, second), n in zip(pairs, coded.tally(starts, which, len(pairs)).getnnz(axis=0), strict=True):
        content[f"{coded.words[first]} {coded.words[second]}"] = n
    for least, most in (min_documents, _COMMONEST_SHARE * len(documents)), (1, len(documents)):
        kept = {term: n for term, n in content.items() if least <= n <= most}
        if len(kept) >= _ENOUGH_TERMS:
            break
    kept = kept or words_seen
    terms = sorted(sorted(kept, key=lambda term: (-kept[term], term))[:max_terms])
    return Vocabulary(terms, _spellings(coded, starts, terms), _headedness(coded, terms, is_content))


def _headedness(coded: CodedWords, terms: list[str], is_content: np.ndarray) -> np.ndarray:
    """A noun tends to end a run of content words, and in English is not followed by its object or led by "to"."""
    before, words, after = coded.codes[:-2], coded.codes[1:-1], coded.codes[2:]
    may_follow, may_lead = (
        ~is_content & ~coded.where(_AFTER_VERBS.__contains__),
        ~coded.where(_BEFORE_VERBS.__contains__),
    )
    shares = (np.bincount(words, may_lead[before] & may_follow[after]) + 0.5) / (np.bincount(words) + 1)
    return shares[[coded.index.get(term.rpartition(" ")[2], 0) for term in terms]].astype(np.float32)


def _spellings(coded: CodedWords, phrase_starts: np.ndarray, terms: list[str]) -> list[str]:
    """Each term's commonest spelling, such as "NASA". Capitals that open a sentence or fill a headline say little."""
    spellings, tokens = coded.spellings, coded.spelled
    is_plain, is_lower = np.array([(word == word.lower(), word.islower()) for word in spellings]).T
    telling = is_plain[tokens] | is_lower[np.roll(tokens, 1)]
    votes = dict(zip(spellings, np.bincount(tokens, np.where(telling, 100, 1)).tolist(), strict=True))
    keys, which = np.unique(tokens[phrase_starts] * len(spellings) + tokens[phrase_starts + 1], return_inverse=True)
    for key, count in zip(keys.tolist(), np.bincount(which, np.where(telling[phrase_starts + 1], 10, 1)), strict=True):
        votes[" ".join(spellings[part] for part in divmod(key, len(spellings)))] = count
    wanted, best = set(terms), dict[str, str]()
    for _, spelling in sorted((-count, spelling) for spelling, count in votes.items() if spelling.lower() in wanted):
        best.setdefault(spelling.lower(), spelling)
    # A phrase met only in headlines takes its words' usual spellings.
    spelled = (" ".join(best.get(w.lower(), w) if w.isupper() else w for w in best[term].split(" ")) for term in terms)
    return [_UNSPACED.sub("", spelling) for spelling in spelled]
