"""Reading transcripts that are typed as "Speaker: words" lines, with or without times."""

import re
from collections import Counter

from topicflow.readers.transcripts import SPEAKER_NAME, TIMESTAMP, Turn, timestamp_seconds

# What comes before the words of a turn: "Ann: ", "[00:05] Ann: " or "Ann (00:05): ".
_SPEAKER_PREFIX = re.compile(
    rf"\s*(?:[\[(]?(?P<time_before>{TIMESTAMP})[\])]?\s+(?:- )?)?"
    rf"(?P<name>{SPEAKER_NAME}|[a-z][\w.]{{1,20}})"  # A name, or a user name from a chat.
    rf"(?: [\[(]?(?P<time_after>{TIMESTAMP})[\])]?)?"
    r"(?::(?:\s+|$)|：)"
)

# The fields of a form or an e-mail occur once each, whereas in a conversation at least two people take turns.
_MIN_RECURRING_SPEAKERS = 2

# Those speakers open at least this share of the lines. The rest allows for turns that run over several.
_MIN_SPEAKER_LINE_SHARE = 0.5


def speaker_line_turns(text: str, *, assume_transcript: bool) -> list[Turn] | None:
    """Return a turn for each line of a text, with the speaker and time that were last given.

    Unless `assume_transcript`, return None if the text does not plainly consist of "Speaker: words" lines.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    prefixes = [_SPEAKER_PREFIX.match(line) for line in lines]
    name_counts = Counter(prefix["name"] for prefix in prefixes if prefix)
    if not assume_transcript and not _looks_like_conversation(name_counts, len(lines)):
        return None

    turns = []
    speaker = None
    start = None
    for line, prefix in zip(lines, prefixes, strict=True):
        words = line
        has_begun = assume_transcript or speaker is not None
        if prefix and _is_speaker(prefix["name"], name_counts, conversation_has_begun=has_begun):
            speaker = prefix["name"]
            timestamp = prefix["time_before"] or prefix["time_after"]
            start = timestamp_seconds(timestamp) if timestamp else None
            words = line[prefix.end() :]
        turns.append(Turn(words, speaker, start))
    return turns


def _looks_like_conversation(name_counts: Counter[str], n_lines: int) -> bool:
    """Tell whether several names recur, and together open enough of the lines."""
    recurring_counts = [count for count in name_counts.values() if count > 1]
    has_enough_speakers = len(recurring_counts) >= _MIN_RECURRING_SPEAKERS
    return has_enough_speakers and sum(recurring_counts) >= _MIN_SPEAKER_LINE_SHARE * n_lines


def _is_speaker(name: str, name_counts: Counter[str], *, conversation_has_begun: bool) -> bool:
    """Tell whether the word before a colon names a speaker.

    One that occurs only once does not if it is in lower case, or is in a heading such as "Date:" above the first turn.
    """
    if name_counts[name] > 1:
        return True
    return conversation_has_begun and not name.islower()
