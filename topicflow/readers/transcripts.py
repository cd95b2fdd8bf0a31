"""Transcripts: regroup turns of speech into sentences with speakers and times, and look those up for a span.

Captions, speaker lines, Whisper's JSON and recordings are all read as `Turn`s, and end in `transcript_record`.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from topicflow.readers.document import WHOLE_FILE, Record
from topicflow.text.sentences import SentenceEnds

# A time such as 1:02 or 00:01:02,500, with ASCII or full-width punctuation.
TIMESTAMP = r"(?:\d{1,4}[:：]){1,2}\d{1,2}(?:[.,，．。:]\d{1,7})?"

# One word of a name. It starts with any letter but a to z, so that scripts with no capitals have names too.
_NAME_WORD = r"[^\W\d_a-z][\w.'’-]{0,24}"

# A speaker's name, such as "Ann", "Speaker 2" or "Dr. van Dam (chair)". Its length is bounded to leave out sentences.
SPEAKER_NAME = (
    rf"{_NAME_WORD}"
    rf"(?:,? (?:{_NAME_WORD}|\d{{1,3}}|van|von|de|der)){{0,3}}"  # Up to three more words.
    r"(?: \([^()\n]{1,30}\))?"  # A role, in brackets.
)

# A name as people type it into a meeting or chat program, such as "ann lee", "Bo Chen | Acme" or a phone number.
# It does not start as a list item or a heading does, and has no colon.
DISPLAY_NAME = r"[^\s:：\[\]<>#*\"{-](?:[^:：\[\]<>\"!?\n]{0,58}?[^\s:：\[\]<>\"!?,])??"

# The punctuation that ends a sentence, with any closing quote or bracket.
_END_PUNCTUATION = r"[.!?…][\"'”’)]?"

# The end of a sentence within a text. Whichever group matches holds the punctuation.
_SENTENCE_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)(?<!\bMs)"  # Not after an initial or a title.
    rf"({_END_PUNCTUATION}) (?![a-z])"  # Not before a lower-case word.
    r"|([。！？])(?![」』”])"  # Chinese and Japanese need no space, but are not cut before a closing quote.
)

# The end of a text whose last sentence is complete.
_SENTENCE_END = re.compile(rf"(?:{_END_PUNCTUATION}|[。！？][」』”]?)$")

# That pattern fits in a text's last few characters, so no more are searched.
_SENTENCE_END_CHARACTERS = 3

# Chinese and Japanese characters and punctuation, which are joined without a space.
_CJK_CHARACTER = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")

# Captions with no punctuation are cut at about the length of a long sentence.
_LONG_SENTENCE_CHARACTERS = 250

# Each is a list with one item for each unit of a transcript, or None if the input did not give it.
SPEECH_COLUMNS = ["unit_starts", "speakers", "start_seconds", "end_seconds"]


@dataclass(frozen=True)
class Turn:
    """A stretch of speech by one speaker, with its start and end in seconds where they are known."""

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


def timestamp_seconds(timestamp: str) -> float:
    """Convert a time that matches `TIMESTAMP` to seconds, rounded to the millisecond."""
    with_decimal_point = re.sub("[,，．。]", ".", timestamp)
    parts = re.split("[:：]", with_decimal_point)
    if len(parts) == 4:  # Some programs put a colon before the milliseconds.
        hours, minutes, seconds, fraction = parts
        parts = [hours, minutes, f"{seconds}.{fraction}"]
    seconds_by_part = [float(part) * 60**power for power, part in enumerate(reversed(parts))]
    return round(sum(seconds_by_part), 3)


def transcript_record(turns: Iterable[Turn]) -> Record:
    """Make one record of a transcript, whose `units` are its sentences, with their speakers and times where known."""
    sentences = _regroup_as_sentences(turns)
    fields: dict[str, Any] = {"units": [sentence.text for sentence in sentences]}
    optional_fields: dict[str, list[Any]] = {
        "speakers": [sentence.speaker for sentence in sentences],
        "start_seconds": [sentence.start for sentence in sentences],
        "end_seconds": [sentence.end for sentence in sentences],
    }
    for name, values in optional_fields.items():
        if any(value is not None for value in values):
            fields[name] = values
    return Record(WHOLE_FILE, fields)


def _regroup_as_sentences(turns: Iterable[Turn]) -> list[Turn]:
    """Cut and join turns so that each is one sentence. A sentence has the times of the turns that it spans."""
    sentences: list[Turn] = []
    for turn in turns:
        for text in _split_at_sentence_ends(turn.text):
            fragment = replace(turn, text=text)
            if sentences and _continues_sentence(sentences[-1], fragment):
                sentences[-1] = _join_turns(sentences[-1], fragment)
            else:
                sentences.append(fragment)
    return sentences


def _split_at_sentence_ends(text: str) -> list[str]:
    one_line = " ".join(text.split())
    pieces = _SENTENCE_BREAK.sub(r"\1\2\n", one_line).split("\n")
    return [piece.strip() for piece in pieces if piece.strip()]


def _continues_sentence(sentence: Turn, fragment: Turn) -> bool:
    """Tell whether a fragment belongs to the sentence before it: the same speaker's, unfinished and not too long."""
    is_finished = bool(_SENTENCE_END.search(sentence.text[-_SENTENCE_END_CHARACTERS:]))
    if is_finished:
        is_finished = not _sentence_ends().runs_on(sentence.text, fragment.text)
    is_too_long = len(sentence.text) > _LONG_SENTENCE_CHARACTERS
    return sentence.speaker == fragment.speaker and not is_finished and not is_too_long


@cache
def _sentence_ends() -> SentenceEnds:
    """The English rules for abbreviations, since a file is read before its language is known."""
    return SentenceEnds(["en"])


def _join_turns(first: Turn, second: Turn) -> Turn:
    """Return one turn with the text of both, from the first's start to the later of their ends."""
    is_unspaced = _CJK_CHARACTER.match(first.text[-1]) and _CJK_CHARACTER.match(second.text)
    separator = "" if is_unspaced else " "
    known_ends = [end for end in (first.end, second.end) if end is not None]
    return replace(first, text=first.text + separator + second.text, end=max(known_ends, default=None))


def speech_in(row: Mapping[str, Any], start: int, end: int) -> dict[str, Any]:
    """Return the `speakers`, `start_seconds` and `end_seconds` of the characters from `start` to `end`.

    `row` is a document with `SPEECH_COLUMNS`. Fields that the input did not give are left out.
    """
    unit_starts = row["unit_starts"]
    if not unit_starts:
        return {}
    first_unit = bisect_right(unit_starts, start) - 1
    stop_unit = bisect_left(unit_starts, end)

    speech: dict[str, Any] = {}
    if row["speakers"]:
        named_speakers = [speaker for speaker in row["speakers"][first_unit:stop_unit] if speaker]
        speech["speakers"] = list(dict.fromkeys(named_speakers))
    if row["start_seconds"]:
        speech["start_seconds"] = next(
            (time for time in row["start_seconds"][first_unit:stop_unit] if time is not None), None
        )
        speech["end_seconds"] = _end_seconds(row, first_unit, stop_unit)
    return speech


def _end_seconds(row: Mapping[str, Any], first_unit: int, stop_unit: int) -> float | None:
    """Return the time at which the units from `first_unit` up to, but not including, `stop_unit` end."""
    # Cues may overlap, so the latest end counts.
    times = (row["end_seconds"] or [])[first_unit:stop_unit]
    if not times or times[-1] is None:
        # With no end time, the span lasts until the next unit starts, or else until the last time that is known.
        times = [*times, *row["start_seconds"][first_unit : stop_unit + 1]]
    return max((time for time in times if time is not None), default=None)
