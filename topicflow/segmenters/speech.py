"""How a new speaker or a long silence changes the odds of a boundary in a talk.

The network learns the turn-taking of conversations. The training corpora have no talks, so these factors are set.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicflow.segmenters.protocol import Units

# A cue at this share of the gaps or more is ordinary conversation, and gets no extra odds.
_MAX_SHARE_OF_GAPS = 0.1

# In a talk, a new speaker often brings a new topic. Higher lets that outweigh more of what the text says.
_NEW_SPEAKER_ODDS = 8.0

# A silence over this many seconds is a break in the proceedings, not a pause for breath.
_LONG_SILENCE_SECONDS = 20.0

# Such a break counts as much as a new speaker does.
_LONG_SILENCE_ODDS = 8.0


@dataclass(frozen=True)
class Pauses:
    """The timing of each gap, in seconds. Both arrays have shape (units,).

    Attributes:
        intervals: The time from the previous unit's start to this one's.
        silences: The part of that time which the previous unit's words do not fill at the usual pace.

    """

    intervals: np.ndarray
    silences: np.ndarray


def measure_pauses(units: Units) -> Pauses | None:
    """Estimate the pause before each unit from the start times. Return None unless every unit has one."""
    if not units.start_seconds or None in units.start_seconds:
        return None
    start_seconds = np.array(units.start_seconds, float)
    intervals = np.diff(start_seconds, prepend=start_seconds[0])
    previous_tokens = np.roll(units.tokens, 1) + 1
    seconds_per_token = np.median(intervals / previous_tokens)
    return Pauses(intervals, silences=intervals - previous_tokens * seconds_per_token)


def speech_odds(units: Units) -> np.ndarray:
    """Return the factor by which rare speaker changes and silences multiply each gap's odds. Shape (units,)."""
    odds = np.ones(len(units))
    if units.speakers:
        changes = [previous != speaker for previous, speaker in pairwise(units.speakers)]
        has_new_speaker = np.array([False, *changes])
        if has_new_speaker.mean() < _MAX_SHARE_OF_GAPS:
            odds[has_new_speaker] *= _NEW_SPEAKER_ODDS
    pauses = measure_pauses(units)
    if pauses is not None:
        follows_silence = pauses.silences > _LONG_SILENCE_SECONDS
        if follows_silence.mean() < _MAX_SHARE_OF_GAPS:
            odds[follows_silence] *= _LONG_SILENCE_ODDS
    return odds
