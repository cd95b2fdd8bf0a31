"""Lists of words as one array of numbers, so that counting them needs no loop over tokens."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count

import numpy as np
from scipy import sparse


class CodedWords:
    """Code 0 is a break, and one stands before and after each document.

    For each token, `spelled` is its place in `spellings`, `codes` in `words`, and `owners` its document.
    `words` are in lower case, and `index` gives their codes.
    """

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self.n_documents, lengths = len(documents), np.array([len(words) for words in documents], np.int64)
        places: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        tokens = np.fromiter(map(places.__getitem__, chain.from_iterable(documents)), np.int64, lengths.sum())
        self.spellings, self.spelled = list(places), np.insert(tokens, np.cumsum([0, *lengths]), 0)
        self.index: dict[str, int] = {}
        self.lowered = np.array([self.index.setdefault(word.lower(), len(self.index)) for word in self.spellings])
        self.words, self.codes = list(self.index), self.lowered[self.spelled]
        self.owners = np.concatenate([[0], np.repeat(np.arange(len(documents)), lengths + 1)])

    def where(self, test: Callable[[str], bool]) -> np.ndarray:
        """For each code, whether its word passes."""
        return np.fromiter(map(test, self.words), bool, len(self.words))

    def find_pairs(self, pairs: Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that start one of these pairs of codes, and which pair each starts."""
        size, (firsts, seconds) = len(self.words), np.array(pairs, np.int64).reshape(-1, 2).T
        opens, closes = (np.bincount(side, minlength=size) > 0 for side in (firsts, seconds))
        at = np.flatnonzero(opens[self.codes[:-1]] & closes[self.codes[1:]])
        wanted, found = firsts * size + seconds, self.codes[at] * size + self.codes[at + 1]
        order = np.argsort(wanted)
        which = order[np.minimum(wanted.searchsorted(found, sorter=order), len(wanted) - 1)]
        return at[wanted[which] == found], which[wanted[which] == found]

    def tally(self, tokens: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_matrix:
        """Counts of shape (documents, width), to which each of these tokens adds one in its column."""
        cells = np.ones(len(tokens), np.float32), (self.owners[tokens], columns)
        return sparse.csr_matrix(cells, shape=(self.n_documents, width))

    def holders(self) -> np.ndarray:
        """For each code, how many documents have its word."""
        tokens = np.flatnonzero(self.codes)
        return self.tally(tokens, self.codes[tokens], len(self.words)).getnnz(axis=0)
