"""Removing the text that captions show more than once: rolling lines, highlighted words and growing lines."""

from dataclasses import replace
from itertools import pairwise

from topicflow.readers.cues import Cue, voice_name, without_markup

# Captions count as rolling or growing when this share of the cues repeat text of the one before. A lower share would
# delete real repetition, and a higher one would leave doubled lines.
_MIN_REPEATING_SHARE = 0.4

# They must also show repeated text with new text this often. Once may be chance.
_MIN_REPEATING_CUES = 2


def without_highlight_repeats(cues: list[Cue]) -> list[Cue]:
    """Join the cues that show one text again and again, each time with another word marked.

    A speaker who says the same again is kept, since a marked form then comes a second time.
    """
    joined: list[Cue] = []
    marked_forms: set[str] = set()
    for cue in cues:
        form = " ".join(cue.lines)
        is_marked = without_markup(form) != " ".join(form.split())
        is_same_text = bool(joined) and _spoken(joined[-1]) == _spoken(cue)
        if is_same_text and form not in marked_forms and (is_marked or marked_forms):
            joined[-1] = replace(joined[-1], end=cue.end)
        else:
            joined.append(cue)
            marked_forms = set()
        if is_marked:
            marked_forms.add(form)
    return joined


def without_growing_repeats(cues: list[Cue]) -> list[Cue]:
    """Keep only the last form of a line that live captions show word by word."""
    joined = cues[:1]
    for cue in cues[1:]:
        voice_before, text_before = _spoken(joined[-1])
        voice, text = _spoken(cue)
        if voice == voice_before and text.startswith(f"{text_before} "):
            joined[-1] = replace(cue, start=joined[-1].start)
        else:
            joined.append(cue)
    n_repeats = len(cues) - len(joined)
    return joined if n_repeats >= max(_MIN_REPEATING_CUES, _MIN_REPEATING_SHARE * len(cues)) else cues


def _spoken(cue: Cue) -> tuple[str | None, str]:
    """Return a cue's voice, and its text as it is displayed."""
    form = " ".join(cue.lines)
    return voice_name(form), without_markup(form)


def without_rolling_repeats(cues: list[Cue]) -> list[Cue]:
    """Drop the lines that automatic captions show a second time, above the next line.

    A speaker who repeats a line now and then is kept. Every cue must have at least one line.
    """
    trimmed = cues[:1]
    n_repeats = 0
    n_repeats_above_new_line = 0
    for previous, cue in pairwise(cues):
        if without_markup(previous.lines[-1]) != without_markup(cue.lines[0]):
            trimmed.append(cue)
            continue
        trimmed.append(replace(cue, lines=cue.lines[1:]))
        n_repeats += 1
        if len(cue.lines) > 1:
            n_repeats_above_new_line += 1

    are_rolling = n_repeats_above_new_line >= _MIN_REPEATING_CUES and n_repeats >= _MIN_REPEATING_SHARE * len(cues)
    return trimmed if are_rolling else cues
