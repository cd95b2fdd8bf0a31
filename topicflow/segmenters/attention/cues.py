"""Features that need no vectors: lengths, positions, question marks, speakers and pauses.

Each feature has shape (units,). Trained weights depend on their order and on every constant here.
"""

import numpy as np

from topicflow.segmenters.protocol import Units
from topicflow.segmenters.speech import measure_pauses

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
    pauses = measure_pauses(units)
    if pauses is None:
        return [np.zeros(n_units)] * _N_PAUSE_FEATURES
    has_times = np.ones(n_units)
    intervals = np.log1p(np.clip(pauses.intervals, 0, _MAX_INTERVAL_SECONDS))
    silences = np.arcsinh(np.clip(pauses.silences, -_MAX_SILENCE_SECONDS, _MAX_SILENCE_SECONDS))
    return [has_times, intervals, silences]


def _scaled_distance(distances: np.ndarray) -> np.ndarray:
    """Cap distances in units, and put them on a logarithmic scale around zero."""
    return np.log1p(np.minimum(distances, _MAX_EDGE_DISTANCE)) - _TYPICAL_LOG_COUNT
