"""Lists of words as one array of numbers, so that counting them needs no loop over tokens."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count

import numpy as np
from scipy import sparse


class CodedWords:
    """The tokens of many documents, end to end, each as the number of its word.

    Code 0 is a break, which no phrase may cross. One stands before and after each document.

    Attributes:
        words: The distinct words in lower case. A word's code is its position here.
        index: The code of each word in `words`.
        spellings: The distinct words as they were written.
        codes: For each token, its position in `words`.
        spelling_codes: For each token, its position in `spellings`.
        owners: For each token, the number of its document.

    """

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self.n_documents = len(documents)
        lengths = np.array([len(words) for words in documents], np.int64)

        # Looking up a new spelling gives it the next number, with no Python code run for each token.
        spelling_index: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        numbers = map(spelling_index.__getitem__, chain.from_iterable(documents))
        without_breaks = np.fromiter(numbers, np.int64, lengths.sum())
        self.spellings = list(spelling_index)
        self.spelling_codes = np.insert(without_breaks, np.cumsum([0, *lengths]), 0)

        self.index: dict[str, int] = {}
        for spelling in self.spellings:
            self.index.setdefault(spelling.lower(), len(self.index))
        self.words = list(self.index)
        code_of_spelling = np.array([self.index[spelling.lower()] for spelling in self.spellings])
        self.codes = code_of_spelling[self.spelling_codes]

        # The first break counts as the first document's, and every other as that of the document before it.
        self.owners = np.concatenate([[0], np.repeat(np.arange(len(documents)), lengths + 1)])

    def where(self, test: Callable[[str], bool]) -> np.ndarray:
        """Whether each word passes `test`, as a boolean array indexed by code."""
        return np.fromiter(map(test, self.words), bool, len(self.words))

    def find_pairs(self, pairs: Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
        """Find where any of these pairs of codes stand next to each other.

        Returns two arrays with an entry for each occurrence: its first token's position, and its index in `pairs`.
        """
        n_words = len(self.words)
        first_codes, second_codes = np.array(pairs, np.int64).reshape(-1, 2).T
        can_start = np.bincount(first_codes, minlength=n_words) > 0
        can_end = np.bincount(second_codes, minlength=n_words) > 0
        positions = np.flatnonzero(can_start[self.codes[:-1]] & can_end[self.codes[1:]])

        # As single numbers, pairs can be looked up by binary search.
        wanted_keys = first_codes * n_words + second_codes
        keys = self.codes[positions] * n_words + self.codes[positions + 1]
        order = np.argsort(wanted_keys)
        ranks = np.minimum(wanted_keys.searchsorted(keys, sorter=order), len(wanted_keys) - 1)
        pair_indices = order[ranks]
        is_match = wanted_keys[pair_indices] == keys
        return positions[is_match], pair_indices[is_match]

    def tally(self, positions: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_matrix:
        """Counts of shape (documents, width), to which the token at each position adds one in its column."""
        ones = np.ones(len(positions), np.float32)
        return sparse.csr_matrix((ones, (self.owners[positions], columns)), shape=(self.n_documents, width))

    def document_frequencies(self) -> np.ndarray:
        """How many documents have each word, as an array indexed by code."""
        positions = np.flatnonzero(self.codes)
        return self.tally(positions, self.codes[positions], len(self.words)).getnnz(axis=0)
