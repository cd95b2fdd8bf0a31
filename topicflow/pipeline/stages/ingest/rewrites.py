"""Telling a corrected text from an unrelated one that has been given the same id."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

# Judging this many rewritten rows gives the share of unrelated ones to within a few percent.
ROWS_TO_JUDGE = 1000

# A correction keeps at least this share of the shorter text's character n-grams.
_KEPT_BY_A_CORRECTION = 0.5

# Short n-grams survive a typo in a short text. Any two long texts share most short ones, so those need longer ones.
# Each pair is the fewest characters in a text, and the length of its n-grams.
_NGRAM_LENGTHS = ((200, 10), (30, 4), (0, 2))

# The start of a text and its end show as much as all of it.
_CHARACTERS_AT_EACH_END = 5000


class Rewrite(NamedTuple):
    """Two texts that have had one id."""

    id: str
    old: str
    new: str


def unrelated(rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """Return the rewrites whose two texts have nothing to do with each other.

    A placeholder, such as "[removed]" or an empty cell, is related to any text. It is known by standing in for several.
    """
    n_old = Counter(rewrite.old for rewrite in rewrites)
    n_new = Counter(rewrite.new for rewrite in rewrites)
    found = []
    for position, rewrite in enumerate(rewrites):
        if n_old[rewrite.old] == n_new[rewrite.new] == 1:
            other = rewrites[position - 1] if len(rewrites) > 1 else Rewrite("", "", "")
            if not _is_correction(rewrite, other):
                found.append(rewrite)
    return found


def _is_correction(rewrite: Rewrite, other: Rewrite) -> bool:
    """Compare two texts' n-grams, but for those that another row has too, such as a template's or a signature's."""
    n_characters = min(len(rewrite.old), len(rewrite.new))
    length = next(length for fewest, length in _NGRAM_LENGTHS if n_characters >= fewest)
    old = _ngrams(rewrite.old, length) - _ngrams(other.old, length)
    new = _ngrams(rewrite.new, length) - _ngrams(other.new, length)
    return len(old & new) >= _KEPT_BY_A_CORRECTION * min(len(old), len(new))


def _ngrams(text: str, length: int) -> set[str]:
    if len(text) > 2 * _CHARACTERS_AT_EACH_END:
        text = text[:_CHARACTERS_AT_EACH_END] + text[-_CHARACTERS_AT_EACH_END:]
    text = " ".join(text.casefold().split())
    return {text[start : start + length] for start in range(len(text) - length + 1)}
