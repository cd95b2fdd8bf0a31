"""Counting the sliding windows that hold each word and each pair of words.

The windows are never built. They are numbered through the corpus, so each occurrence of a word lies in one range of
window numbers, and two words co-occur where their ranges overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import numpy as np
from scipy import sparse

# The id of a token that is no part of any term. Real ids start at 0.
_OTHER_TOKEN = -1


@dataclass(frozen=True)
class Occurrences:
    """Where some words occur in a reference corpus.

    `word`, `document` and `position` have an entry for each occurrence, sorted by word and then by place in the
    corpus. `position` counts tokens from the document's start. `document_lengths` has an entry for each document.
    """

    n_words: int
    word: np.ndarray
    document: np.ndarray
    position: np.ndarray
    document_lengths: np.ndarray


@dataclass(frozen=True)
class _WindowRanges:
    """The windows that hold one word, as ranges that do not overlap. Each runs from its start to before its end."""

    starts: np.ndarray
    ends: np.ndarray


def find_occurrences(documents: Sequence[Sequence[str]], term_ids: dict[str, int]) -> Occurrences:
    """Find every occurrence of some terms, which are numbered from 0. A term with spaces matches a run of words."""
    lengths = np.array([len(words) for words in documents], np.int64)
    document_ends = np.cumsum(lengths)
    document_starts = document_ends - lengths

    # The words of a phrase need ids too. Those that are not terms themselves are numbered after the terms.
    phrases = {term: term.split(" ") for term in term_ids if " " in term}
    token_ids = dict(term_ids)
    for word in chain.from_iterable(phrases.values()):
        token_ids.setdefault(word, len(token_ids))
    corpus_ids = map(token_ids.get, chain.from_iterable(documents), repeat(_OTHER_TOKEN))
    tokens = np.fromiter(corpus_ids, np.int32, lengths.sum())

    word_offsets = np.flatnonzero((tokens != _OTHER_TOKEN) & (tokens < len(term_ids)))
    offset_arrays = [word_offsets]
    term_arrays = [tokens[word_offsets]]
    for phrase, words in phrases.items():
        phrase_offsets = _find_phrase(tokens, [token_ids[word] for word in words], document_ends)
        offset_arrays.append(phrase_offsets)
        term_arrays.append(np.full(len(phrase_offsets), term_ids[phrase]))

    offsets = np.concatenate(offset_arrays)
    terms = np.concatenate(term_arrays)
    order = np.lexsort((offsets, terms))
    offsets = offsets[order]
    document = np.searchsorted(document_ends, offsets, side="right")
    return Occurrences(
        n_words=len(term_ids),
        word=terms[order],
        document=document,
        position=offsets - document_starts[document],
        document_lengths=lengths,
    )


def _find_phrase(tokens: np.ndarray, phrase: list[int], document_ends: np.ndarray) -> np.ndarray:
    """The offsets in `tokens` at which a run of token ids starts and stays within one document."""
    starts = np.flatnonzero(tokens == phrase[0])
    document = np.searchsorted(document_ends, starts, side="right")
    starts = starts[starts + len(phrase) <= document_ends[document]]
    candidates = tokens[starts[:, None] + np.arange(len(phrase))]
    return starts[(candidates == phrase).all(axis=1)]


def window_probabilities(
    occurrences: Occurrences, window: int | None, topics: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For each topic's word ids, the share of windows that hold both words of each pair, of shape (words, words).

    The diagonal is P(word). Windows move one token at a time within a document. A shorter document, or any document
    if `window` is None, is one window.
    """
    size = window or int(occurrences.document_lengths.max(initial=1))
    windows_per_document = np.maximum(occurrences.document_lengths - size + 1, 1)
    n_windows = max(1, windows_per_document.sum())
    ranges = _ranges_by_word(occurrences, size, windows_per_document)
    probabilities = []
    for word_ids in topics:
        counts = _count_shared_windows([ranges[word_id] for word_id in word_ids])
        probabilities.append(counts / n_windows)
    return probabilities


def _ranges_by_word(occurrences: Occurrences, size: int, windows_per_document: np.ndarray) -> list[_WindowRanges]:
    """For each word id, the windows of `size` tokens that hold the word."""
    first_window_of_document = np.cumsum(windows_per_document) - windows_per_document
    first_window = first_window_of_document[occurrences.document]
    starts = first_window + np.maximum(occurrences.position - size + 1, 0)
    ends = first_window + np.minimum(occurrences.position + 1, windows_per_document[occurrences.document])

    # A window with two copies of a word counts once, so a range may not start before the word's previous one ends.
    follows_same_word = occurrences.word[1:] == occurrences.word[:-1]
    starts[1:] = np.where(follows_same_word, np.maximum(starts[1:], ends[:-1]), starts[1:])

    word_edges = np.searchsorted(occurrences.word, np.arange(occurrences.n_words + 1))
    return [_WindowRanges(starts[first:end], ends[first:end]) for first, end in pairwise(word_edges)]


def _count_shared_windows(words: list[_WindowRanges]) -> np.ndarray:
    """The number of windows that hold both words of each pair, of shape (words, words)."""
    if not words:
        return np.zeros((0, 0))
    starts = np.concatenate([ranges.starts for ranges in words])
    ends = np.concatenate([ranges.ends for ranges in words])
    word_of_range = np.repeat(np.arange(len(words)), [len(ranges.starts) for ranges in words])

    # Cut the line of windows wherever a range starts or ends. Each stretch between cuts holds a fixed set of words.
    cuts, columns = np.unique(np.concatenate([starts, ends]), return_inverse=True)
    stretch_lengths = np.diff(cuts)

    # With +1 where a range starts and -1 where it ends, a running sum is 1 wherever the word is present.
    steps = np.repeat([1.0, -1.0], len(word_of_range))
    rows = np.tile(word_of_range, 2)
    changes = sparse.coo_matrix((steps, (rows, columns)), shape=(len(words), len(cuts)))
    presence = np.cumsum(changes.toarray(), axis=1)[:, :-1]
    return (presence * stretch_lengths) @ presence.T
