"""Topic coherence from co-occurrence (Röder, Both and Hinneburg 2015), with gensim's windows and smoothing.

Each measure takes `joint`, of shape (words, words): the share of sliding windows that hold both words of each pair.
Its diagonal is the share that hold each word.

The windows are never built. They are numbered through the corpus, so each occurrence of a word lies in one range of
window numbers, and two words co-occur where their ranges overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import numpy as np
from scipy import sparse

# Added to a joint probability, so that a pair that never co-occurs has a finite logarithm. The value is gensim's.
_EPSILON = 1e-12

# Prevents a division by zero, and is far below any real probability.
_SMALLEST_DIVISOR = 1e-300

# The id of a token that is no part of any term. Real ids start at 0.
_OTHER_TOKEN = -1


def npmi(joint: np.ndarray) -> float:
    """The mean normalised pointwise mutual information of a topic's pairs of words, from -1 to 1."""
    return _mean_over_pairs(_npmi_matrix(joint))


def c_v(joint: np.ndarray) -> float:
    """The C_v coherence: the mean cosine between each word's vector of NPMI values and the sum of those vectors.

    A word that the reference lacks has a cosine of 0.
    """
    in_reference = np.diag(joint) > 0
    word_vectors = _npmi_matrix(joint)[np.ix_(in_reference, in_reference)]
    topic_vector = word_vectors.sum(axis=0)
    norms = np.linalg.norm(word_vectors, axis=1) * np.linalg.norm(topic_vector)
    cosines = word_vectors @ topic_vector / np.maximum(norms, _EPSILON)
    return float(cosines.sum() / len(joint))


def uci(joint: np.ndarray) -> float:
    """The UCI coherence: the mean pointwise mutual information of a topic's pairs of words."""
    return _mean_over_pairs(_log_ratios(joint, _joint_if_independent(joint)))


def umass(joint: np.ndarray) -> float:
    """The UMass coherence: the mean log-probability of each word, given each word ranked above it."""
    marginals = np.diag(joint)[:, None]
    return _mean_over_pairs(_log_ratios(joint, marginals))


def _joint_if_independent(joint: np.ndarray) -> np.ndarray:
    """P(a) P(b) for each pair of words. It is 0 where the reference lacks either word."""
    marginals = np.diag(joint)
    return np.outer(marginals, marginals)


def _npmi_matrix(joint: np.ndarray) -> np.ndarray:
    """The NPMI of each pair: -1 if the reference lacks either word, and 0 if the pair is in every window."""
    independent = _joint_if_independent(joint)
    smoothed = joint + _EPSILON
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(smoothed / independent) / -np.log(smoothed)
    values[joint >= 1] = 0.0
    values[independent == 0] = -1.0
    return values


def _log_ratios(joint: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """The logarithm of `joint / divisors`, or the least that smoothing allows if the reference lacks either word."""
    both_in_reference = _joint_if_independent(joint) > 0
    ratios = (joint + _EPSILON) / np.maximum(divisors, _SMALLEST_DIVISOR)
    return np.where(both_in_reference, np.log(ratios), np.log(_EPSILON))


def _mean_over_pairs(values: np.ndarray) -> float:
    """The mean of a square matrix above its diagonal."""
    return float(values[np.triu_indices(len(values), 1)].mean())


@dataclass(frozen=True)
class Measure:
    """A coherence formula and the window that it counts in: a number of tokens, or None for the whole document."""

    formula: Callable[[np.ndarray], float]
    window: int | None


# The windows are gensim's defaults.
MEASURES = {
    "npmi": Measure(npmi, window=10),
    "c_v": Measure(c_v, window=110),
    "uci": Measure(uci, window=10),
    "umass": Measure(umass, window=None),
}


class Reference:
    """A reference corpus, searched once for the words of some topics so that every measure can share the result.

    A term with spaces in it matches a run of words.
    """

    def __init__(self, topics: Sequence[Sequence[str]], texts: Sequence[Sequence[str]]) -> None:
        distinct_words = dict.fromkeys(chain.from_iterable(topics))
        word_ids = {word: position for position, word in enumerate(distinct_words)}
        self.occurrences = find_occurrences(texts, word_ids)
        self.topic_word_ids = [np.array([word_ids[word] for word in words], np.int64) for words in topics]

    def coherence(self, name: str) -> list[float]:
        """Each topic's coherence by the named measure. A topic of fewer than two words scores 0."""
        measure = MEASURES[name]
        joints = window_probabilities(self.occurrences, measure.window, self.topic_word_ids)
        return [measure.formula(joint) if len(joint) > 1 else 0.0 for joint in joints]

    def missing(self) -> list[float]:
        """How many of each topic's words the corpus lacks."""
        frequencies = np.bincount(self.occurrences.word, minlength=self.occurrences.n_words)
        return [float(np.count_nonzero(frequencies[word_ids] == 0)) for word_ids in self.topic_word_ids]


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


@dataclass(frozen=True)
class _WindowRanges:
    """The windows that hold one word, as ranges that do not overlap. Each runs from its start to before its end."""

    starts: np.ndarray
    ends: np.ndarray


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
