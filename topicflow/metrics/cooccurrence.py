"""Counting the sliding windows that hold each word and each pair of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Occurrences:
    """Where some words stand in a reference corpus: parallel arrays, sorted by word, then by position."""

    n_words: int
    word: np.ndarray
    document: np.ndarray
    position: np.ndarray
    document_lengths: np.ndarray


def find_occurrences(documents: Sequence[Sequence[str]], index: dict[str, int]) -> Occurrences:
    lengths = np.array([len(words) for words in documents], np.int64)
    ends, phrases = np.cumsum(lengths), {term: term.split(" ") for term in index if " " in term}
    codes = dict(index)
    for part in chain(*phrases.values()):
        codes.setdefault(part, len(codes))
    tokens = np.fromiter(map(codes.get, chain.from_iterable(documents), repeat(-1)), np.int32, lengths.sum())
    at = np.flatnonzero((tokens >= 0) & (tokens < len(index)))
    places, terms = [at], [tokens[at]]
    for term, parts in phrases.items():
        at = np.flatnonzero(tokens == codes[parts[0]])
        at = at[at + len(parts) <= ends[np.searchsorted(ends, at, side="right")]]
        places.append(at[(tokens[at[:, None] + np.arange(len(parts))] == [codes[part] for part in parts]).all(axis=1)])
        terms.append(np.full(len(places[-1]), index[term]))
    at, word = np.concatenate(places), np.concatenate(terms)
    order = np.lexsort((at, word))
    at, document = at[order], np.searchsorted(ends, at[order], side="right")
    return Occurrences(len(index), word[order], document, at - (ends - lengths)[document], lengths)


def window_probabilities(found: Occurrences, window: int | None, topics: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each list of word ids, the share of windows that hold both words of each pair; the diagonal is P(word).

    Windows move one token at a time within a document. A shorter document, or any if `window` is None, is one window.
    """
    size = window or int(found.document_lengths.max(initial=1))
    per_document = np.maximum(found.document_lengths - size + 1, 1)
    first = (np.cumsum(per_document) - per_document)[found.document]
    # A token is in a run of windows. Runs of one word are trimmed so that they do not overlap.
    begin = first + np.maximum(found.position - size + 1, 0)
    end = first + np.minimum(found.position + 1, per_document[found.document])
    begin[1:] = np.where(found.word[1:] == found.word[:-1], np.maximum(begin[1:], end[:-1]), begin[1:])
    bounds = np.searchsorted(found.word, np.arange(found.n_words + 1))
    total = max(1, per_document.sum())
    runs = [(begin[low:high], end[low:high]) for low, high in pairwise(bounds)]
    return [_overlaps([runs[word] for word in words]) / total for words in topics]


def _overlaps(runs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Cut the line of windows wherever a run begins or ends. Each stretch then holds a fixed set of words."""
    if not runs:
        return np.zeros((0, 0))
    begin, end = (np.concatenate(side) for side in zip(*runs, strict=True))
    word = np.repeat(np.arange(len(runs)), [len(starts) for starts, _ in runs])
    edges, stretch = np.unique(np.concatenate([begin, end]), return_inverse=True)
    steps = sparse.coo_matrix(
        (np.repeat([1.0, -1.0], len(word)), (np.tile(word, 2), stretch)), shape=(len(runs), len(edges))
    )
    present = np.cumsum(steps.toarray(), axis=1)[:, :-1]
    return (present * np.diff(edges)) @ present.T
