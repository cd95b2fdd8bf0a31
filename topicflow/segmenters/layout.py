"""Evidence that the training corpora lack, whose odds are set and not learned: layout, handovers and long silences."""

import re
from itertools import pairwise

import numpy as np

from topicflow.segmenters.protocol import Units

_MARKDOWN_HEADING = re.compile(r"\s*#{1,6} \S|[^\n]+\n(={3,}|-{3,})\s*$")
# In a text with paragraphs, this share of the topic changes is taken to fall between them.
_AT_BREAKS = 0.95
_MARKED_HEADING, _LIKELY_HEADING, _UNDER_HEADING = 100.0, 5.0, 0.001
_RARE, _HANDOVER = 0.1, 8.0
_LONG_PAUSE, _AFTER_LONG_PAUSE = 20.0, 8.0


def _after_breaks(texts: list[str]) -> np.ndarray:
    return np.array([False, *(text[len(text.rstrip()) :].count("\n") > 1 for text in texts[:-1])])


def paragraph_starts(texts: list[str]) -> np.ndarray | None:
    """Which units start a paragraph, or None for a text that is not in paragraphs."""
    starts = _after_breaks(texts)
    # One or two breaks in a long text mark a title or a signature, and say nothing about the other gaps.
    return starts if starts.sum() >= 3 and 0.03 < starts[1:].mean() < _AT_BREAKS else None


def layout_odds(texts: list[str]) -> np.ndarray:
    """For each unit, the factor by which the layout changes the odds that it starts a segment."""
    after_break, odds = _after_breaks(texts), np.ones(len(texts))
    if paragraph_starts(texts) is not None:
        share = after_break[1:].mean()
        odds = np.where(after_break, _AT_BREAKS / share, (1 - _AT_BREAKS) / (1 - share))
    marked = np.array([bool(_MARKDOWN_HEADING.match(text)) for text in texts])
    short = np.array([len(text.strip()) < 70 and text.rstrip()[-1:].isalnum() for text in texts])
    likely = short & (after_break | (np.arange(len(texts)) == 0)) & np.roll(after_break, -1)
    # Where most lines look like headings, they are a list or a chat.
    likely &= likely.mean() < 0.25
    odds *= np.where(marked, _MARKED_HEADING, np.where(likely, _LIKELY_HEADING, 1))
    odds[1:][(marked | likely)[:-1]] = _UNDER_HEADING
    return odds


def pauses(units: Units) -> tuple[np.ndarray, np.ndarray] | None:
    """Seconds from each unit's start back to the last one's, and how many of them that one's words do not explain."""
    if not units.start_seconds or None in units.start_seconds:
        return None
    times, spoken = np.array(units.start_seconds, float), np.roll(units.tokens, 1) + 1
    waits = np.diff(times, prepend=times[0])
    return waits, waits - spoken * np.median(waits / spoken)


def speech_odds(units: Units) -> np.ndarray:
    """Turn-taking is learned. This is for talks, where a new speaker or a long silence is rare, and says more."""
    odds = np.ones(len(units))
    if units.speakers:
        handovers = np.array([False, *(a != b for a, b in pairwise(units.speakers))])
        odds[handovers] = _HANDOVER if handovers.mean() < _RARE else 1
    if found := pauses(units):
        silences = found[1] > _LONG_PAUSE
        odds[silences] *= _AFTER_LONG_PAUSE if silences.mean() < _RARE else 1
    return odds
