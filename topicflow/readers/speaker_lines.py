"""Reading transcripts that are typed as "Speaker: words" lines, with or without times."""

import re
from collections import Counter
from dataclasses import replace

from topicflow.readers.document import InputSettings
from topicflow.readers.timed_lines import timed_line_turns
from topicflow.readers.transcripts import DISPLAY_NAME, SPEAKER_NAME, TIMESTAMP, Turn, timestamp_seconds

# A name, or a user name from a chat.
_PLAIN_NAME = rf"{SPEAKER_NAME}|[a-z][\w.]{{1,20}}"

# What comes before the words of a turn: "Ann: ", "[00:05] Ann: ", "Ann (00:05): " or WhisperX's "[Ann]: ".
_PREFIX = re.compile(
    rf"\s*(?:[\[(]?(?P<time_before>{TIMESTAMP})[\])]?\s+(?:- )?)?"
    rf"\[?(?P<name>{DISPLAY_NAME})\]?"
    rf"(?: [\[(]?(?P<time_after>{TIMESTAMP})[\])]?)?"
    r"(?::(?:\s+|$)|：)"
)

# A prefix in Markdown's bold type, with its colon inside or outside.
_BOLD_PREFIX = re.compile(r"^\*\*([^*\n]{1,80})\*\*", re.MULTILINE)

# The fields of a form or an e-mail occur once each, whereas in a conversation at least two people take turns.
_MIN_RECURRING_SPEAKERS = 2

# Those speakers open at least this share of the lines. The rest allows for turns that run over several.
_MIN_SPEAKER_LINE_SHARE = 0.5

# Speakers whom a program has numbered. Even one of them shows that the text is a transcript.
_NUMBERED_SPEAKER = re.compile(r"speaker[ _]?\d+", re.IGNORECASE)


def speaker_line_turns(text: str, settings: InputSettings) -> list[Turn] | None:
    """Return a turn for each line of a text, with the speaker and time that were last given.

    Unless `input.speaker_lines` is true, return None if the text is not plainly a transcript.
    """
    assume_transcript = settings.speaker_lines is True
    timed = timed_line_turns(text)
    if not timed:
        return _with_speakers(_as_turns(_BOLD_PREFIX.sub(r"\1", text)), assume_transcript)
    if any(turn.speaker for turn in timed):
        return timed
    # Under a time that stands alone, each line may still start with a name.
    return _with_speakers(timed, assume_transcript) or timed


def _as_turns(text: str) -> list[Turn]:
    return [Turn(line) for line in text.splitlines() if line.strip()]


def _with_speakers(lines: list[Turn], assume_transcript: bool) -> list[Turn] | None:
    """Move each line's prefix out of its text, or return None if too few lines have one."""
    prefixes = [_PREFIX.match(line.text) for line in lines]
    name_counts = Counter(prefix["name"] for prefix in prefixes if prefix)
    is_numbered = bool(lines) and _has_numbered_speakers(name_counts, len(lines))
    if not (assume_transcript or is_numbered or _looks_like_conversation(name_counts, len(lines))):
        return None

    turns = []
    speaker = None
    start = None
    for line, prefix in zip(lines, prefixes, strict=True):
        words = line.text
        has_begun = assume_transcript or is_numbered or speaker is not None
        if prefix and _is_speaker(prefix["name"], name_counts, conversation_has_begun=has_begun):
            speaker = prefix["name"]
            timestamp = prefix["time_before"] or prefix["time_after"]
            start = timestamp_seconds(timestamp) if timestamp else None
            words = words[prefix.end() :]
        turns.append(replace(line, text=words, speaker=speaker, start=line.start if start is None else start))
    return turns


def _has_numbered_speakers(name_counts: Counter[str], n_lines: int) -> bool:
    n_numbered = sum(count for name, count in name_counts.items() if _NUMBERED_SPEAKER.fullmatch(name))
    return n_numbered >= _MIN_SPEAKER_LINE_SHARE * n_lines


def _looks_like_conversation(name_counts: Counter[str], n_lines: int) -> bool:
    """Tell whether several names recur, and together open enough of the lines."""
    recurring_counts = [count for count in name_counts.values() if count > 1]
    has_enough_speakers = len(recurring_counts) >= _MIN_RECURRING_SPEAKERS
    return has_enough_speakers and sum(recurring_counts) >= _MIN_SPEAKER_LINE_SHARE * n_lines


def _is_speaker(name: str, name_counts: Counter[str], *, conversation_has_begun: bool) -> bool:
    """Tell whether the words before a colon name a speaker.

    Those that occur only once do not if they are not plainly a name, or are a heading such as "Date:" above the first
    turn.
    """
    if name_counts[name] > 1:
        return True
    return conversation_has_begun and not name.islower() and bool(re.fullmatch(_PLAIN_NAME, name))
