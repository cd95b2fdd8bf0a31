"""Segmenting to a typical length, and hierarchical segmentation. Both work with every method."""

import re
from dataclasses import replace
from itertools import pairwise

from topicflow.segmentation.methods.protocol import Cuts, Limits, Segmenter, Units

# Chinese and Japanese have no spaces, so there two characters count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w[^\s\u3040-\u9fff]*")

# The pace of ordinary speech, which gives a duration to a text that has no times.
SPOKEN_WORDS_PER_MINUTE = 150

# A segment was found to hold one topic, so its parts are sought this much more readily than it was.
_GRANULARITY_STEP = 2.0


def cut_document(segmenter: Segmenter, units: Units, limits: Limits) -> Cuts:
    """Segment one document within all the limits, including a typical length and a number of levels."""
    if len(units) < 2:
        return Cuts([], [], levels=[] if limits.levels > 1 else None)
    if limits.words or limits.minutes:
        limits = replace(limits, segments=_count_for_length(units, limits), words=None, minutes=None)
    if limits.levels == 1:
        return segmenter.cut(units, limits)

    # The ceiling binds the smallest segments alone.
    outer = segmenter.cut(units, replace(limits, levels=1, max_tokens=None))
    inner_limits = replace(
        limits, segments=None, levels=limits.levels - 1, granularity=limits.granularity * _GRANULARITY_STEP
    )
    cuts = [(boundary, confidence, 1) for boundary, confidence in zip(outer.boundaries, outer.confidences, strict=True)]
    for start, end in pairwise([0, *outer.boundaries, len(units)]):
        inner = cut_document(segmenter, units.between(start, end), inner_limits)
        for index, boundary in enumerate(inner.boundaries):
            cuts.append((start + boundary, inner.confidences[index], 1 + inner.level_of(index)))
    cuts.sort()
    return Cuts(
        boundaries=[boundary for boundary, _, _ in cuts],
        confidences=[confidence for _, confidence, _ in cuts],
        levels=[level for _, _, level in cuts],
    )


def has_times(start_seconds: list[float | None] | None) -> bool:
    """Tell whether a document's duration can be read from its units' start times."""
    return len(set(_known_times(start_seconds))) > 1


def _known_times(start_seconds: list[float | None] | None) -> list[float]:
    return [time for time in start_seconds or [] if time is not None]


def _count_for_length(units: Units, limits: Limits) -> int:
    """Return the number of segments whose mean length is nearest to `limits.words` or `limits.minutes`."""
    if limits.minutes:
        count = _duration_in_minutes(units) / limits.minutes
    else:
        count = _count_words(units) / (limits.words or 1)
    most = len(units) // limits.min_units
    return max(1, round(min(count, most)))


def _duration_in_minutes(units: Units) -> float:
    if not has_times(units.start_seconds):
        return _count_words(units) / SPOKEN_WORDS_PER_MINUTE
    times = _known_times(units.start_seconds)
    # The last unit has no end, so it is taken to last as long as the others do.
    mean_interval = (max(times) - min(times)) / (len(times) - 1)
    return mean_interval * len(times) / 60


def _count_words(units: Units) -> int:
    return sum(len(_WORD.findall(text)) for text in units.texts)
