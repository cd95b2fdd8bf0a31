"""Hashed TF-IDF vectors of a document's units, which show the network where the vocabulary changes.

Trained weights depend on every constant here but the caches' sizes.
"""

import re
import zlib
from functools import lru_cache

import numpy as np

from topicflow.arrays import unit_rows

# In Chinese and Japanese, each two adjacent characters stand in for a word.
_WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]+)")

# A word's first letters stand in for its stem, which needs no rules for any language.
_STEM_LETTERS = 6

# Words are hashed to this many dimensions. More would collide less, and cost more time.
_HASH_DIMENSIONS = 256

# Above 1, so that common words fade without a list of stop words.
_IDF_EXPONENT = 1.5

# Room for a large vocabulary, with a bound on memory.
_CACHED_WORDS = 100_000

# Each network reads the stems of the same units. This is room for a batch of documents, or for one long one.
_CACHED_UNITS = 4096


def hashed_tfidf(texts: list[str]) -> np.ndarray:
    """Return a unit-length TF-IDF vector for each unit, of shape (units, hash dimensions).

    Frequencies are counted within this one document, and a word counts once in a unit.
    """
    n_units = len(texts)
    rows, hashes = stems_by_unit(texts)
    _, word_ids, units_per_word = np.unique(hashes, return_inverse=True, return_counts=True)
    frequencies = units_per_word[word_ids]

    idf = np.log((n_units + 1) / frequencies) ** _IDF_EXPONENT
    # A word met once links no units.
    idf[frequencies == 1] = 0
    # The hash's lowest bit gives a sign, so that collisions tend to cancel. The other bits give the column.
    signs = np.where(hashes & 1, 1, -1)
    columns = (hashes >> 1) % _HASH_DIMENSIONS
    cells = np.bincount(rows * _HASH_DIMENSIONS + columns, idf * signs, minlength=n_units * _HASH_DIMENSIONS)
    return unit_rows(cells.reshape(n_units, -1).astype(np.float32))


def stems_by_unit(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """List each distinct stem of each unit, in two arrays: the unit's index, in rising order, and the stem's hash."""
    hashes_by_unit = [_distinct_stem_hashes(text) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(unit_hashes) for unit_hashes in hashes_by_unit])
    return rows, np.concatenate(hashes_by_unit)


@lru_cache(maxsize=_CACHED_UNITS)
def _distinct_stem_hashes(text: str) -> np.ndarray:
    hashes = {_stem_hash(character_pair or word) for character_pair, word in _WORD.findall(text.lower())}
    return np.array(list(hashes), np.int64)


@lru_cache(maxsize=_CACHED_WORDS)
def _stem_hash(word: str) -> int:
    return zlib.crc32(word[:_STEM_LETTERS].encode("utf-8", "replace"))
