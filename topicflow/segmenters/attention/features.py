"""What the network is told about each unit and the gap before it. None of it depends on the encoder or language."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from topicflow.arrays import unit_rows
from topicflow.segmenters.attention.change_points import change_probabilities
from topicflow.segmenters.layout import pauses
from topicflow.segmenters.likeness import all_sides, cosines
from topicflow.segmenters.protocol import Units

# A unit attends to this many on each side.
SPAN = 32
_WINDOWS = (1, 2, 3, 5, 8, 16, 32, 64)
_PATCH = 3
# In Chinese and Japanese, each two adjacent characters stand in for a word.
_WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]+)")
_WORD_BUCKETS = 256


@dataclass(frozen=True)
class GapFeatures:
    """`values` is (units, features). `band[i, SPAN + d]` holds unit i's likeness to unit i + d: meaning, wording."""

    values: np.ndarray
    band: np.ndarray


def gap_features(units: Units) -> GapFeatures:
    # Short units, such as "Okay.", have unreliable vectors.
    weights = np.sqrt(np.minimum(units.tokens, 30) / 30 + 0.01)[:, None].astype(np.float32)
    meaning = unit_rows(units.vectors - np.average(units.vectors, axis=0, weights=weights[:, 0]))
    wording = _word_vectors(units.texts)
    band = np.stack([_band(meaning), _band(wording)], axis=-1)
    columns = [
        *_window_likeness(units.vectors * weights),
        *_window_likeness(meaning * weights),
        *_window_likeness(wording * weights),
        *_patch(band),
        *change_probabilities(meaning * weights),
        *change_probabilities((wording - wording.mean(axis=0)) * weights),
        *_surface(units),
        *_conversation(units),
    ]
    return GapFeatures(np.column_stack(columns).astype(np.float32), band)


@lru_cache(maxsize=100_000)
def _word_hash(word: str) -> int:
    # Six letters stand in for a stem in any language.
    return zlib.crc32(word[:6].encode("utf-8", "replace"))


def _word_vectors(texts: list[str]) -> np.ndarray:
    """TF-IDF within the document, hashed to a few dimensions. Words met once link nothing, and are left out."""
    hashes = [{_word_hash(pair or word) for pair, word in _WORD.findall(text.lower())} for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(found) for found in hashes])
    words = np.array([word for found in hashes for word in found], np.int64)
    _, inverse, counts = np.unique(words, return_inverse=True, return_counts=True)
    weights = np.log((len(texts) + 1) / counts[inverse]) ** 1.5 * (counts[inverse] > 1) * np.where(words & 1, 1, -1)
    shape = len(texts), _WORD_BUCKETS
    return unit_rows(sparse.coo_matrix((weights, (rows, (words >> 1) % _WORD_BUCKETS)), shape, np.float32).toarray())


def _band(vectors: np.ndarray) -> np.ndarray:
    padded = np.pad(vectors, ((SPAN, SPAN), (0, 0)))
    blocks = []
    for start in range(0, len(vectors), 128):
        products = vectors[start : start + 128] @ padded[start : start + 128 + 2 * SPAN].T
        blocks.append(np.take_along_axis(products, np.arange(len(products))[:, None] + np.arange(2 * SPAN + 1), axis=1))
    return np.vstack(blocks)


def _window_likeness(vectors: np.ndarray) -> list[np.ndarray]:
    """At each scale: the cosine of the units before and after a gap, standardised, and how deep a valley it is."""
    columns = []
    for size, pair in zip(_WINDOWS, all_sides(vectors, _WINDOWS), strict=True):
        cosine = cosines(*pair)
        cosine[0] = cosine[1:].mean()
        spread = cosine.std() + 0.01
        above_lowest = cosine - minimum_filter1d(cosine, 2 * size + 1)
        below_highest = maximum_filter1d(cosine, 2 * size + 1) - cosine
        columns += [2 * cosine, (cosine - cosine.mean()) / spread, above_lowest / spread, below_highest / spread]
    return columns


def _patch(band: np.ndarray) -> list[np.ndarray]:
    """The likeness of each pair of units near the gap, and each unit's best match behind and ahead."""
    n, padded = len(band), np.pad(band, ((_PATCH, _PATCH), (0, 0), (0, 0)))
    pairs = [(a, b) for a in range(-_PATCH, _PATCH) for b in range(a + 1, _PATCH)]
    sides = (band[:, : SPAN - 1], band[:, SPAN - 5 : SPAN], band[:, SPAN + 1 : SPAN + 6], band[:, SPAN + 2 :])
    near = [padded[_PATCH + a : _PATCH + a + n, SPAN + b - a] for a, b in pairs]
    return [3 * values for values in (*near, *(side.max(axis=1) for side in sides))]


def _surface(units: Units) -> list[np.ndarray]:
    n, position = len(units), np.arange(len(units))
    lengths = np.log1p(units.tokens)
    own = [lengths - 2.5, lengths - lengths.mean(), np.array(["?" in text or "？" in text for text in units.texts])]
    ends = [np.log1p(np.minimum(distance, 128)) - 2.5 for distance in (position, n - 1 - position)]
    whole = [np.full(n, value) for value in (np.log(min(n, 1000)) - 4, lengths.mean() - 2.5, own[2].mean() * 3)]
    return [*own, *(np.roll(values, 1) for values in own), *ends, position == 0, *whole]


def _conversation(units: Units) -> list[np.ndarray]:
    """Speaker changes and pauses; all zero where the input has none."""
    n = len(units)
    columns = [np.zeros(n) for _ in range(8)]
    if units.speakers:
        _, who, turns = np.unique(
            [speaker or "" for speaker in units.speakers], return_inverse=True, return_counts=True
        )
        columns[:5] = [np.ones(n), who != np.roll(who, 1), who == np.roll(who, 2), who == who[0], 2 * turns[who] / n]
    if found := pauses(units):
        waits, silences = found
        columns[5:] = [np.ones(n), np.log1p(np.clip(waits, 0, 60)), np.arcsinh(np.clip(silences, -30, 30))]
    return columns
