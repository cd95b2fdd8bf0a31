"""Boundary cues that need no embeddings: lengths, positions, questions, speakers, pauses and hashed TF-IDF.

Each feature has shape (units,). Trained weights depend on their order, and on every constant here but the caches'
sizes and those of `speech_odds`.
"""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from topicflow.segmentation.methods.protocol import Units
from topicflow.support.arrays import unit_rows

# Subtracted from the logarithm of a count of tokens or units, to put a count of about a dozen at zero.
_TYPICAL_LOG_COUNT = 2.5

# Subtracted from the logarithm of a document's length, to put one of about 55 units at zero.
_TYPICAL_LOG_DOCUMENT_UNITS = 4

# Distances from the document's ends are capped, so that the middle of a long document looks the same throughout.
_MAX_EDGE_DISTANCE = 128

# The length is capped, so that a very long document looks like the long ones seen in training.
_MAX_DOCUMENT_UNITS = 1000

# The share of questions is small, so it is scaled up to the size of the other features.
_QUESTION_SHARE_SCALE = 3

# Intervals are capped in seconds, so that an hour's break is no outlier.
_MAX_INTERVAL_SECONDS = 60

# Silences are capped likewise, in both directions: fast speech makes them negative.
_MAX_SILENCE_SECONDS = 30

# How many features `speaker_features` returns, so that input without speakers gets as many columns of zeros.
_N_SPEAKER_FEATURES = 5

# The same for `pause_features`.
_N_PAUSE_FEATURES = 3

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

# A cue at this share of the gaps or more is ordinary conversation, and gets no extra odds.
_MAX_SHARE_OF_GAPS = 0.1

# In a talk, a new speaker often brings a new topic. Higher lets that outweigh more of what the text says.
_NEW_SPEAKER_ODDS = 8.0

# A silence over this many seconds is a break in the proceedings, not a pause for breath.
_LONG_SILENCE_SECONDS = 20.0

# Such a break counts as much as a new speaker does.
_LONG_SILENCE_ODDS = 8.0


@dataclass(frozen=True)
class _Pauses:
    """The timing of each gap, in seconds. Both arrays have shape (units,).

    Attributes:
        intervals: The time from the previous unit's start to this one's.
        silences: The part of that time which the previous unit's words do not fill at the usual pace.

    """

    intervals: np.ndarray
    silences: np.ndarray


def surface_features(units: Units) -> list[np.ndarray]:
    """Describe each unit and the one before it by length and question marks, then its position and its document."""
    n_units = len(units)
    log_tokens = np.log1p(units.tokens)
    is_question = np.array(["?" in text or "？" in text for text in units.texts])
    of_unit = [log_tokens - _TYPICAL_LOG_COUNT, log_tokens - log_tokens.mean(), is_question]
    of_previous_unit = [np.roll(feature, 1) for feature in of_unit]

    from_start = np.arange(n_units)
    from_end = n_units - 1 - from_start
    of_position = [_scaled_distance(from_start), _scaled_distance(from_end), from_start == 0]

    of_document = [
        np.full(n_units, np.log(min(n_units, _MAX_DOCUMENT_UNITS)) - _TYPICAL_LOG_DOCUMENT_UNITS),
        np.full(n_units, log_tokens.mean() - _TYPICAL_LOG_COUNT),
        np.full(n_units, is_question.mean() * _QUESTION_SHARE_SCALE),
    ]
    return of_unit + of_previous_unit + of_position + of_document


def _scaled_distance(distances: np.ndarray) -> np.ndarray:
    """Cap distances in units, and put them on a logarithmic scale around zero."""
    return np.log1p(np.minimum(distances, _MAX_EDGE_DISTANCE)) - _TYPICAL_LOG_COUNT


def speaker_features(units: Units) -> list[np.ndarray]:
    """Describe who speaks each unit in relation to the others. All are zero if the input names no speakers."""
    n_units = len(units)
    if not units.speakers:
        return [np.zeros(n_units)] * _N_SPEAKER_FEATURES
    names = [speaker or "" for speaker in units.speakers]
    _, speaker_ids, turns_per_speaker = np.unique(names, return_inverse=True, return_counts=True)
    has_speakers = np.ones(n_units)
    is_new_speaker = speaker_ids != np.roll(speaker_ids, 1)
    spoke_two_turns_ago = speaker_ids == np.roll(speaker_ids, 2)
    is_opening_speaker = speaker_ids == speaker_ids[0]
    # Doubled, so that an even dialogue of two gives 1.
    share_of_turns = 2 * turns_per_speaker[speaker_ids] / n_units
    return [has_speakers, is_new_speaker, spoke_two_turns_ago, is_opening_speaker, share_of_turns]


def pause_features(units: Units) -> list[np.ndarray]:
    """Describe the pause before each unit. All are zero if the input has no times."""
    n_units = len(units)
    pauses = _measure_pauses(units)
    if pauses is None:
        return [np.zeros(n_units)] * _N_PAUSE_FEATURES
    has_times = np.ones(n_units)
    intervals = np.log1p(np.clip(pauses.intervals, 0, _MAX_INTERVAL_SECONDS))
    silences = np.arcsinh(np.clip(pauses.silences, -_MAX_SILENCE_SECONDS, _MAX_SILENCE_SECONDS))
    return [has_times, intervals, silences]


def speech_odds(units: Units) -> np.ndarray:
    """Return the factor by which rare speaker changes and silences multiply each gap's odds. Shape (units,).

    The network learns the turn-taking of conversations. The training corpora have no talks, so these factors are set.
    """
    odds = np.ones(len(units))
    if units.speakers:
        changes = [previous != speaker for previous, speaker in pairwise(units.speakers)]
        has_new_speaker = np.array([False, *changes])
        if has_new_speaker.mean() < _MAX_SHARE_OF_GAPS:
            odds[has_new_speaker] *= _NEW_SPEAKER_ODDS
    pauses = _measure_pauses(units)
    if pauses is not None:
        follows_silence = pauses.silences > _LONG_SILENCE_SECONDS
        if follows_silence.mean() < _MAX_SHARE_OF_GAPS:
            odds[follows_silence] *= _LONG_SILENCE_ODDS
    return odds


def _measure_pauses(units: Units) -> _Pauses | None:
    """Estimate the pause before each unit from the start times. Return None unless every unit has one."""
    if not units.start_seconds or None in units.start_seconds:
        return None
    start_seconds = np.array(units.start_seconds, float)
    intervals = np.diff(start_seconds, prepend=start_seconds[0])
    previous_tokens = np.roll(units.tokens, 1) + 1
    seconds_per_token = np.median(intervals / previous_tokens)
    return _Pauses(intervals, silences=intervals - previous_tokens * seconds_per_token)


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
