"""WebVTT and SRT. Cues are found by their timing lines, which is the one thing that every writer gets right."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.plain_text import plain_text
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.transcripts import CLOCK, SPEAKER, Turn, seconds, transcript_record

_TIMING = re.compile(rf"\s*({CLOCK})\s*-{{1,3}} ?>\s*({CLOCK})")
_NOT_SPEECH = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,80})?\s([^<>]{0,200})>")
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]{0,200})?>|<\d[\d:.]{3,20}>|\{\\[^{}]{0,80}\}", re.I)
_NAMED = re.compile(rf"(>>+\s*|- )?(?:({SPEAKER})[:：](?:\s+|$))?")
_ROLLING_SHARE = 0.4


@dataclass
class Cue:
    start: float
    end: float
    lines: list[str]


def read_captions(path: Path, settings: InputSettings) -> Iterator[Record]:
    content = plain_text(path, settings)
    cues = _without_rolling_repeats(list(_cues(path, re.split(r"\r\n|\r|\n", content), settings)))
    if turns := list(_turns(cues)):
        yield transcript_record(turns)
    elif content.strip():
        raise InputError(f"{path}: no caption with words in it was found. Check that this is a WebVTT or SRT file.")


def _cues(path: Path, lines: list[str], settings: InputSettings) -> Iterator[Cue]:
    is_webvtt = "".join(lines[:5]).lstrip().startswith("WEBVTT")
    timed = [at for at, line in enumerate(lines) if _TIMING.match(line) or re.match(r"\s*\d+:\d\S*\s*-->", line)]
    for at, following in pairwise([*timed, len(lines)]):
        body = lines[at + 1 : following]
        # The line before the next timing is that cue's counter or id, if it is a number or stands apart.
        if following < len(lines) and body and (body[-1].strip().isdigit() or (is_webvtt and body[-2:-1] == [""])):
            body.pop()
        blocks = "\n".join(body).split("\n\n")
        spoken = [blocks[0], *(block for block in blocks[1:] if not (is_webvtt and _NOT_SPEECH.match(block.lstrip())))]
        if is_webvtt and body[:1] == [""] and _NOT_SPEECH.match(spoken[0].lstrip()):
            del spoken[0]
        if timing := _TIMING.match(lines[at]):
            start = seconds(timing[1])
            own = [line.strip() for line in "\n".join(spoken).split("\n") if line.strip()]
            yield Cue(start, max(start, seconds(timing[2])), own)
        else:
            reason = f"cannot read the times in {lines[at]!r:.60}. Write them like 00:01:02,500 --> 00:01:04,000."
            refuse_or_skip(BadRow(path, f"line {at + 1}", reason), settings)


def _without_rolling_repeats(cues: list[Cue]) -> list[Cue]:
    """Automatic captions show each line again above the next. A speaker who repeats a line now and then is kept."""
    cues = [cue for cue in cues if cue.lines]
    repeats = [_untagged(before.lines[-1]) == _untagged(cue.lines[0]) for before, cue in pairwise(cues)]
    rolled = sum(repeat and len(cue.lines) > 1 for repeat, cue in zip(repeats, cues[1:], strict=True))
    if rolled < 2 or sum(repeats) < _ROLLING_SHARE * len(cues):
        return cues
    return [Cue(cue.start, cue.end, cue.lines[repeat:]) for cue, repeat in zip(cues, [False, *repeats], strict=True)]


def _turns(cues: list[Cue]) -> Iterator[Turn]:
    lines = [(cue, line, _untagged(line), i == 0) for cue in cues for i, line in enumerate(cue.lines)]
    prefixes = [_NAMED.match(text) for _, _, text, _ in lines]
    # "Note:" is not a speaker. A name is one that opens the file, follows a mark for a new speaker, or recurs.
    uses = Counter(prefix[2] for prefix in prefixes if prefix)
    names = {p[2] for at, p in enumerate(prefixes) if p and p[2] and (at == 0 or p[1] or uses[p[2]] > 1)}
    names |= set(uses) - {None} if uses[None] < len(lines) / 2 else set()
    speaker: str | None = None
    for (cue, line, text, opens_cue), prefix in zip(lines, prefixes, strict=True):
        if voice := _VOICE.search(line):
            speaker = html.unescape(voice[1]).strip() or None
        elif prefix and prefix[2] in names:
            speaker, text = prefix[2], text[prefix.end() :]
        elif prefix and prefix[1]:
            speaker, text = speaker if prefix[1] == "- " and opens_cue else None, text[prefix.end(1) :]
        if text:
            yield Turn(text, speaker, cue.start, cue.end)


def _untagged(line: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", line)).split())
