"""What the network is told about each unit and the gap before it. None of it depends on the encoder or language."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from topicflow.arrays import unit_rows
from topicflow.segmenters.attention.change_points import change_probabilities
from topicflow.segmenters.layout import pauses
from topicflow.segmenters.likeness import all_sides, cosines, padded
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
    found = stacked_features([units])
    return GapFeatures(found.values[0], found.band[0])


def stacked_features(documents: Sequence[Units]) -> GapFeatures:
    """For documents with the same number of units, along a first axis. Together they cost far less than one by one."""
    vectors, tokens = (np.stack([getattr(units, name) for units in documents]) for name in ("vectors", "tokens"))
    # Short units, such as "Okay.", have unreliable vectors.
    weights = np.sqrt(np.minimum(tokens, 30) / 30 + 0.01)[..., None].astype(np.float32)
    meaning = unit_rows(vectors - weights.mT @ vectors / weights.sum(axis=1, keepdims=True))
    wording = np.stack([_word_vectors(units.texts) for units in documents])
    band = np.stack([_band(meaning), _band(wording)], axis=-1)
    columns = [
        *_window_likeness(vectors * weights),
        *_window_likeness(meaning * weights),
        *_window_likeness(wording * weights),
        *_patch(band),
        *change_probabilities(meaning * weights),
        *change_probabilities((wording - wording.mean(axis=1, keepdims=True)) * weights),
        *np.array([[*_surface(units), *_conversation(units)] for units in documents]).swapaxes(0, 1),
    ]
    return GapFeatures(np.stack(columns, axis=-1, dtype=np.float32), band)


@lru_cache(maxsize=100_000)
def _word_hash(word: str) -> int:
    # Six letters stand in for a stem in any language.
    return zlib.crc32(word[:6].encode("utf-8", "replace"))


def _word_vectors(texts: list[str]) -> np.ndarray:
    """TF-IDF within the document, hashed to a few dimensions. Words met once link nothing, and are left out."""
    hashes = [set(map(_word_hash, map("".join, _WORD.findall(text.lower())))) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(found) for found in hashes])
    words = np.array([word for found in hashes for word in found], np.int64)
    _, inverse, counts = np.unique(words, return_inverse=True, return_counts=True)
    weights = np.log((len(texts) + 1) / counts[inverse]) ** 1.5 * (counts[inverse] > 1) * np.where(words & 1, 1, -1)
    cells = np.bincount(rows * _WORD_BUCKETS + (words >> 1) % _WORD_BUCKETS, weights, len(texts) * _WORD_BUCKETS)
    return unit_rows(cells.reshape(len(texts), -1).astype(np.float32))


def _band(vectors: np.ndarray) -> np.ndarray:
    around, blocks = padded(vectors, SPAN, SPAN), []
    for start in range(0, vectors.shape[1], 128):
        products = vectors[:, start : start + 128] @ around[:, start : start + 128 + 2 * SPAN].mT
        rows = np.arange(products.shape[1])[:, None]
        blocks.append(products[:, rows, rows + np.arange(2 * SPAN + 1)])
    return np.concatenate(blocks, axis=1)


def _window_likeness(vectors: np.ndarray) -> list[np.ndarray]:
    """At each scale: the cosine of the units before and after a gap, standardised, and how deep a valley it is."""
    columns = []
    for size, pair in zip(_WINDOWS, all_sides(vectors, _WINDOWS), strict=True):
        cosine = cosines(*pair)
        cosine[:, 0] = mean = cosine[:, 1:].mean(axis=1)
        spread = cosine.std(axis=1, keepdims=True) + 0.01
        above_lowest = cosine - minimum_filter1d(cosine, 2 * size + 1)
        below_highest = maximum_filter1d(cosine, 2 * size + 1) - cosine
        columns += [2 * cosine, (cosine - mean[:, None]) / spread, above_lowest / spread, below_highest / spread]
    return columns


def _patch(band: np.ndarray) -> list[np.ndarray]:
    """The likeness of each pair of units near the gap, and each unit's best match behind and ahead."""
    by_kind = np.moveaxis(band, -1, 0)
    n, around = band.shape[1], padded(by_kind, _PATCH, _PATCH)
    pairs = [(a, b) for a in range(-_PATCH, _PATCH) for b in range(a + 1, _PATCH)]
    sides = slice(SPAN - 1), slice(SPAN - 5, SPAN), slice(SPAN + 1, SPAN + 6), slice(SPAN + 2, None)
    near = [around[..., _PATCH + a : _PATCH + a + n, SPAN + b - a] for a, b in pairs]
    return [3 * values for both in (*near, *(by_kind[..., side].max(axis=-1) for side in sides)) for values in both]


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
