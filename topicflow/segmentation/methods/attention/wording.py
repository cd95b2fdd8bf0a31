"""The wording networks: small dilated convolutions over lexical features, which find boundaries with no encoder.

They read a document's cue words, changes of vocabulary, lengths, paragraphs and speakers. Since they need no
embeddings, they can be trained on much more text than the transformer. Trained weights depend on the order of the
features, and on every constant here but the cache's size.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from topicflow.segmentation.methods.attention.cues import hashed_tfidf, speaker_features, stems_by_unit
from topicflow.segmentation.methods.attention.features import window_features
from topicflow.segmentation.methods.layout import find_paragraphs
from topicflow.segmentation.methods.protocol import Units, pad_units

# A token is a Chinese or Japanese character, a word, or a punctuation mark.
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[^\w\s]")

# Phrases such as "let's move on" come early in a sentence, so only this many of its tokens are read.
_OPENING_TOKENS = 20

# The very first tokens say most, so they are also read together with their position.
_POSITIONED_TOKENS = 3

# A large odd number, which mixes two hashes into one.
_HASH_MULTIPLIER = np.uint32(2_654_435_761)

# Room for a large vocabulary, with a bound on memory.
_CACHED_TOKENS = 100_000

# A word counts as new, or as finished with, if it is absent from this many units before, or after.
_ABSENCES = (3, 12, 1_000_000)

# A document's subject is mostly named in this many opening units. A new section often names it again.
_SUBJECT_UNITS = 2

# Lengths are in UTF-8 bytes, which are comparable across scripts. Subtracting this puts a usual sentence at zero.
_TYPICAL_LOG_BYTES = 4.5

# The same for a document of three pages.
_TYPICAL_LOG_DOCUMENT_BYTES = 9

# A longer document, or a greater distance from its ends, looks like the longest seen in training.
_MAX_DOCUMENT_BYTES = 80_000

# Keeps the share of a unit without words finite.
_MIN_WEIGHT = 1.0

# Added to a standard deviation, so that standardising a flat curve does not magnify its noise.
_MIN_SPREAD = 0.02

# How many features describe the paragraphs, so that a text without them gets as many columns of zeros.
_N_PARAGRAPH_FEATURES = 7

# Each layer reads a unit and the two that lie this far from it. Trained weights have one layer for each.
DILATIONS = (1, 1, 3, 9)

# How far the layers see together, and so how much padding a document needs at each end.
MARGIN = sum(DILATIONS)

# Scaled down, cues are learned more slowly than the features, which carry over better to other kinds of text.
_CUE_SCALE = 0.25


@dataclass(frozen=True)
class Wording:
    """The wording networks' input for one document. Each array has a row for each unit.

    Attributes:
        cues: Hashes of the unit's opening tokens, of pairs of them, and of its last token.
        text: Features of lengths, positions and vocabulary.
        paragraphs: Features of the paragraphs; all zero if there are none.
        speakers: Features of the speakers; all zero if there are none.

    """

    cues: np.ndarray
    text: np.ndarray
    paragraphs: np.ndarray
    speakers: np.ndarray


@dataclass(frozen=True)
class WordingNetworks:
    """Several trained wording networks that share a vocabulary.

    Attributes:
        vocabulary: The sorted hashes of the known cues. The first is 0, which stands for any other.
        tensors: The weights by name, each with a first axis of networks.

    """

    vocabulary: np.ndarray
    tensors: Mapping[str, np.ndarray]

    def log_odds(self, wording: Wording) -> np.ndarray:
        """Return each network's log-odds of a boundary, of shape (networks, units, window widths)."""
        padded = partial(pad_units, before=MARGIN, after=MARGIN)
        ids_by_slot = padded(cue_ids(self.vocabulary, wording.cues)).T
        cue_vectors = sum(self.tensors["cues"].take(ids, axis=1) for ids in ids_by_slot)
        features = np.hstack([wording.text, wording.paragraphs, wording.speakers])
        is_real = np.ones((len(features), 1), np.float32)
        return run_layers(self.tensors, cue_vectors, padded(features), padded(is_real))


def cue_ids(vocabulary: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return each cue's index in the vocabulary, or 0 if it is not there."""
    ids = np.searchsorted(vocabulary, hashes) % len(vocabulary)
    return np.where(vocabulary[ids] == hashes, ids, 0)


def run_layers(tensors: Mapping[str, Any], cue_vectors: Any, features: Any, is_real: Any) -> Any:
    """Return the log-odds for every unit but the `MARGIN` at each end. It takes NumPy arrays or torch tensors.

    Each input has a row for each unit. `is_real` has one column, which is 0 for the padding around a document.
    """
    of_cues = _CUE_SCALE * cue_vectors @ tensors["read_cues"]
    states = features @ tensors["read_features"] + of_cues + tensors["read_bias"]
    states = states.clip(min=0) * is_real
    for layer, dilation in enumerate(DILATIONS):
        before = states[..., : -2 * dilation, :]
        after = states[..., 2 * dilation :, :]
        states = states[..., dilation:-dilation, :]
        is_real = is_real[dilation:-dilation]
        change = before @ tensors[f"before.{layer}"] + states @ tensors[f"here.{layer}"]
        change = change + after @ tensors[f"after.{layer}"] + tensors[f"bias.{layer}"]
        states = states + change.clip(min=0) * is_real
    return states @ tensors["output"] + tensors["output_bias"]


def read_wording(units: Units) -> Wording:
    """Compute the wording networks' input for a document of at least two units."""
    return read_wordings([units])[0]


def read_wordings(documents: Sequence[Units]) -> list[Wording]:
    """Compute the input for documents with the same number of units, far faster than one by one."""
    tfidf = np.stack([hashed_tfidf(units.texts) for units in documents])
    # Shape (documents, features, units).
    shared_words = np.stack(window_features(tfidf), axis=1)
    return [_wording(units, list(columns)) for units, columns in zip(documents, shared_words, strict=True)]


def _wording(units: Units, shared_words: list[np.ndarray]) -> Wording:
    """Gather a document's features. `shared_words` are those of the words that are shared across each gap."""
    texts = [text.strip() for text in units.texts]
    lengths = np.array([len(text.encode("utf-8", "replace")) + 1 for text in texts])
    return Wording(
        cues=_cue_hashes(texts),
        text=_as_columns(_length_features(lengths) + shared_words + _vocabulary_features(units.texts)),
        paragraphs=_as_columns(_paragraph_features(find_paragraphs(units), lengths)),
        speakers=_as_columns(speaker_features(units)),
    )


def _as_columns(features: list[np.ndarray]) -> np.ndarray:
    return np.stack(features, axis=-1, dtype=np.float32)


def _cue_hashes(texts: list[str]) -> np.ndarray:
    """Hash each unit's cues, in shape (units, cues). A unit with few tokens has 0 for the cues that it lacks."""
    opening = np.zeros((len(texts), _OPENING_TOKENS), np.uint32)
    last = np.zeros((len(texts), 1), np.uint32)
    for row, text in enumerate(texts):
        tokens = _TOKEN.findall(text.lower().replace("’", "'"))
        if tokens:
            hashes = [_token_hash(token) for token in tokens[:_OPENING_TOKENS]]
            opening[row, : len(hashes)] = hashes
            last[row] = _token_hash(tokens[-1])
    pairs = np.where(opening[:, 1:] > 0, opening[:, :-1] * _HASH_MULTIPLIER + opening[:, 1:], 0)
    placed = np.hstack([opening[:, :_POSITIONED_TOKENS], pairs[:, :1], last])
    places = np.arange(1, placed.shape[1] + 1, dtype=np.uint32)
    placed = np.where(placed > 0, placed * _HASH_MULTIPLIER + places, 0)
    # The cues that say most are listed twice, which doubles their weight.
    return np.hstack([placed, placed, opening, pairs])


@lru_cache(maxsize=_CACHED_TOKENS)
def _token_hash(token: str) -> int:
    if token.isdigit():
        token = "0" * len(token)
    return zlib.crc32(token.encode("utf-8", "replace"))


def _length_features(lengths: np.ndarray) -> list[np.ndarray]:
    """Describe each unit's length, its distance from the document's ends, and the document's length."""
    log_lengths = np.log(lengths)
    total = lengths.sum()
    before = np.cumsum(lengths) - lengths
    return [
        log_lengths - _TYPICAL_LOG_BYTES,
        log_lengths - log_lengths.mean(),
        np.full(len(lengths), np.log(lengths.mean()) - _TYPICAL_LOG_BYTES),
        np.full(len(lengths), _scaled_bytes(total)),
        _scaled_bytes(before) / 2,
        _scaled_bytes(total - before) / 2,
        before == 0,
    ]


def _scaled_bytes(counts: np.ndarray) -> np.ndarray:
    return np.log1p(np.minimum(counts, _MAX_DOCUMENT_BYTES)) - _TYPICAL_LOG_DOCUMENT_BYTES


def _vocabulary_features(texts: list[str]) -> list[np.ndarray]:
    """Return the shares of a unit's words that are used for the first time, or the last, in a while."""
    n_units = len(texts)
    rows, hashes = stems_by_unit(texts)
    by_word = np.lexsort((rows, hashes))
    rows = rows[by_word]
    _, first_uses, word_ids, counts = np.unique(
        hashes[by_word], return_index=True, return_inverse=True, return_counts=True
    )
    since_last_use = np.diff(rows, prepend=0).astype(float)
    since_last_use[first_uses] = np.inf
    until_next_use = np.roll(since_last_use, -1)
    weights = np.log((n_units + 1) / counts)[word_ids]
    totals = np.bincount(rows, weights, n_units) + _MIN_WEIGHT

    masks = [counts[word_ids] == 1, rows[first_uses][word_ids] < _SUBJECT_UNITS]
    for absence in _ABSENCES:
        is_new = since_last_use > absence
        is_finished = until_next_use > absence
        masks.extend([is_new & ~is_finished, is_finished & ~is_new, ~is_new & ~is_finished])
    shares = np.array([np.bincount(rows, weights * mask, n_units) for mask in masks]) / totals
    centred = shares - shares.mean(axis=1, keepdims=True)
    return list(centred / (shares.std(axis=1, keepdims=True) + _MIN_SPREAD))


def _paragraph_features(starts: np.ndarray | None, lengths: np.ndarray) -> list[np.ndarray]:
    """Say whether each unit begins a paragraph, and how long its paragraph and the one before are."""
    if starts is None:
        return [np.zeros(len(lengths))] * _N_PARAGRAPH_FEATURES
    paragraph_ids = np.cumsum(starts)
    log_lengths = np.log(np.bincount(paragraph_ids, lengths))
    relative_lengths = log_lengths - log_lengths.mean()
    is_one_unit = np.bincount(paragraph_ids) == 1
    return [
        starts * 2,
        ~starts * 2,
        starts * -np.log(starts.mean()),
        relative_lengths[paragraph_ids],
        starts * relative_lengths[paragraph_ids - 1],
        is_one_unit[paragraph_ids],
        np.full(len(lengths), log_lengths.mean() - _TYPICAL_LOG_BYTES),
    ]
