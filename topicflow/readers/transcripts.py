"""Speech in any format, as one record of sentences with their speakers and times."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from topicflow.readers.document import WHOLE_FILE, Record

CLOCK = r"(?:\d{1,4}[:：]){1,2}\d{1,2}(?:[.,，．。:]\d{1,7})?"
_NAME_WORD = r"[^\W\d_a-z][\w.'’-]{0,24}"
SPEAKER = rf"{_NAME_WORD}(?:,? (?:{_NAME_WORD}|\d{{1,3}}|van|von|de|der)){{0,3}}(?: \([^()\n]{{1,30}}\))?"
_STAMP = rf"[\[(]?({CLOCK})[\])]?"
_SPEAKER_LINE = re.compile(rf"\s*(?:{_STAMP}\s+(?:- )?)?({SPEAKER}|[a-z][\w.]{{1,20}})(?: {_STAMP})?(?::(?:\s+|$)|：)")
_STOP = r"[.!?…][\"'”’)]?"
_SENTENCE_GAP = re.compile(rf"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)(?<!\bMs)({_STOP}) (?![a-z])|([。！？])(?![」』”])")
_ENDS_SENTENCE = re.compile(rf"(?:{_STOP}|[。！？][」』”]?)$")
_UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
# Captions with no punctuation are cut at about the length of a long sentence.
_LONG_SENTENCE = 250
_FEWEST_TURNS = 4


@dataclass(frozen=True)
class Turn:
    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


def seconds(clock: str) -> float:
    parts = re.split("[:：]", re.sub("[,，．。]", ".", clock))
    if len(parts) == 4:  # Some writers put a colon before the milliseconds.
        parts[2:] = [".".join(parts[2:])]
    return round(sum(float(part) * 60**power for power, part in enumerate(reversed(parts))), 3)


def transcript_record(turns: Iterable[Turn]) -> Record:
    """A cue is not a sentence, so cues are joined and cut again. A sentence has the times of the cues that it is in."""
    units: list[Turn] = []
    for turn in turns:
        for sentence in _SENTENCE_GAP.sub(r"\1\2\n", " ".join(turn.text.split())).split("\n"):
            if sentence := sentence.strip():
                _append(units, replace(turn, text=sentence))
    columns = {"speakers": "speaker", "start_seconds": "start", "end_seconds": "end"}
    found = {name: [getattr(unit, field) for unit in units] for name, field in columns.items()}
    known = {name: values for name, values in found.items() if any(value is not None for value in values)}
    return Record(WHOLE_FILE, {"units": [unit.text for unit in units]} | known)


def _append(units: list[Turn], part: Turn) -> None:
    last = units[-1] if units else None
    if (
        not last
        or last.speaker != part.speaker
        or _ENDS_SENTENCE.search(last.text[-3:])
        or len(last.text) > _LONG_SENTENCE
    ):
        units.append(part)
    else:
        gap = "" if _UNSPACED.match(last.text[-1]) and _UNSPACED.match(part.text) else " "
        ends = [end for end in (last.end, part.end) if end is not None]
        units[-1] = replace(last, text=last.text + gap + part.text, end=max(ends, default=None))


def speaker_lines(text: str, *, certain: bool) -> list[Turn] | None:
    """The turns of "Speaker: words" lines. Unless `certain`, None if the text does not plainly consist of them."""
    lines = [line for line in text.splitlines() if line.strip()]
    prefixes = [_SPEAKER_LINE.match(line) for line in lines]
    uses = Counter(prefix[2] for prefix in prefixes if prefix)
    # The fields of a form or an e-mail occur once each. People take turns.
    recurring = [count for count in uses.values() if count > 1]
    if not certain and (len(recurring) < 2 or sum(recurring) < max(_FEWEST_TURNS, len(lines) / 2)):
        return None
    turns, current = [], Turn("")
    for line, prefix in zip(lines, prefixes, strict=True):
        if (
            prefix
            and (uses[prefix[2]] > 1 or current.speaker or certain)
            and (uses[prefix[2]] > 1 or not prefix[2].islower())
        ):
            stamp = prefix[1] or prefix[3]
            current, line = Turn("", prefix[2], seconds(stamp) if stamp else None), line[prefix.end() :]
        turns.append(replace(current, text=line))
    return turns


def whisper_turns(value: Any) -> list[Turn] | None:
    """The turns of Whisper's JSON, or of its relatives' (WhisperX, whisper.cpp). None for other JSON."""
    cpp: Any = value.get("transcription") if isinstance(value, dict) else None
    if _all_have(cpp, "offsets", dict):
        offsets = [{end: time / 1000 for end, time in item["offsets"].items() if type(time) is int} for item in cpp]
        value = {
            "segments": [
                item | {"start": o.get("from"), "end": o.get("to")} for item, o in zip(cpp, offsets, strict=True)
            ]
        }
    segments: Any = value.get("segments") if isinstance(value, dict) else None
    if not (
        _all_have(segments, "text", str) and all(_all_have(segments, end, int | float) for end in ("start", "end"))
    ):
        return None
    return [
        Turn(s["text"], None if s.get("speaker") is None else str(s["speaker"]), s["start"], s["end"]) for s in segments
    ]


def _all_have(items: Any, key: str, kind: Any) -> bool:
    return (
        isinstance(items, list)
        and bool(items)
        and all(isinstance(i, dict) and isinstance(i.get(key), kind) for i in items)
    )
