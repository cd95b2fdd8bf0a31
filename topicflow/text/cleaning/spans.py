"""Hidden spans, the lines that rules find them in, and the clean text that is left, with its map of offsets."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

_LINE = re.compile(r"\S[^\n\r]*+")


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a stored text that the models do not see.

    Attributes:
        start: Its first character.
        end: The character after its last.
        kind: One of `settings.KINDS`.
        stand_in: What is read in its place: a space, a line break, nothing, or an HTML entity's character.
    """

    start: int
    end: int
    kind: str
    stand_in: str = " "


def has_any(text: str, signs: Iterable[str]) -> bool:
    """Whether a text has one of these strings. That is many times quicker to tell than a pattern's search."""
    return any(map(text.__contains__, signs))


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, and give each character to the span that starts first, or else to the longest."""
    result: list[Span] = []
    covered = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.end > max(covered, span.start):
            result.append(span if span.start >= covered else replace(span, start=covered))
            covered = span.end
    return result


def blank_out(text: str, spans: Iterable[Span]) -> str:
    """Replace each span by its stand-in, padded with spaces so that every offset stays true."""
    parts = []
    position = 0
    for span in without_overlaps(spans):
        length = span.end - span.start
        parts.append(text[position : span.start])
        parts.append(span.stand_in[:length].ljust(length))
        position = span.end
    parts.append(text[position:])
    return "".join(parts)


# Not frozen, which would make it three times as slow to build.
@dataclass(slots=True)
class Line:
    """A line that is not blank: its place in the text, its words with single spaces, and what is above it."""

    start: int
    end: int
    text: str
    starts_paragraph: bool

    @property
    def words(self) -> list[str]:
        """The parts between its spaces."""
        return self.text.split(" ")


# Several rules in turn read the same text.
@lru_cache(maxsize=1)
def split_lines(text: str) -> list[Line]:
    """Return the lines of a text that are not blank."""
    lines: list[Line] = []
    end = 0
    for match in _LINE.finditer(text):
        start = match.start()
        starts_paragraph = not lines or text.count("\n", end, start) > 1
        written = match[0].rstrip()
        end = start + len(written)
        lines.append(Line(start, end, " ".join(written.split()), starts_paragraph))
    return lines


def span_of(first: Line, last: Line, kind: str) -> Span:
    """Return the span from the start of one line to the end of another."""
    return Span(first.start, last.end, kind)


class CleanText:
    """A text without its hidden spans, and the map between its offsets and those of the stored text.

    With no spans it is the stored text, to the character.
    """

    def __init__(self, stored: str, spans: Sequence[Span] = ()) -> None:
        self.stored = stored
        # The text is a series of runs, each either copied or standing in for a gap. These are their starts.
        self._stored_starts = [0]
        self._starts = [0]
        parts = []
        position = 0
        for gap in _gaps(stored, spans):
            replacement = _replacement(gap, len(stored))
            gap_start = self._starts[-1] + gap.start - position
            self._stored_starts += [gap.start, gap.end]
            self._starts += [gap_start, gap_start + len(replacement)]
            parts += [stored[position : gap.start], replacement]
            position = gap.end
        self.text = "".join([*parts, stored[position:]])
        self._stored_starts.append(len(stored) + 1)
        self._starts.append(len(self.text) + 1)

    def stored_offsets(self, offsets: list[int]) -> list[int]:
        """Return the places in the stored text of these characters of the clean one."""
        if len(self._starts) == 2:
            return offsets
        return [_map_offset(offset, self._starts, self._stored_starts) for offset in offsets]

    def clean_offsets(self, offsets: list[int]) -> list[int]:
        """Return the places in the clean text of these characters of the stored one."""
        return list(map(self._offset, offsets))

    def between(self, start: int, end: int) -> str:
        """Return what is left of a span of the stored text."""
        return self.text[self._offset(start) : self._offset(end)]

    def pieces(self, starts: Iterable[int]) -> list[str]:
        """Cut at these offsets of the stored text, and return what is left of each piece."""
        return [self.between(start, end) for start, end in pairwise([*starts, len(self.stored)])]

    def _offset(self, stored_offset: int) -> int:
        if len(self._starts) == 2:
            return min(stored_offset, len(self.text))
        return min(_map_offset(stored_offset, self._stored_starts, self._starts), len(self.text))


@dataclass(slots=True)
class _Gap:
    """Neighbouring spans with the white space around them, and the parts of it that would still be read."""

    start: int
    end: int
    parts: list[str]
    is_space: bool


def _map_offset(offset: int, from_starts: list[int], to_starts: list[int]) -> int:
    """Move an offset to the same place in the same run of the other text, or to that run's end if it is shorter."""
    run = min(bisect_right(from_starts, offset), len(from_starts) - 1) - 1
    return min(to_starts[run] + offset - from_starts[run], to_starts[run + 1])


def _gaps(text: str, spans: Sequence[Span]) -> list[_Gap]:
    """Join the spans that only white space separates. A span that stands for a character is a gap by itself."""
    gaps: list[_Gap] = []
    for number, span in enumerate(spans):
        if span.stand_in.strip():
            gaps.append(_Gap(span.start, span.end, [span.stand_in], is_space=False))
            continue
        earliest = gaps[-1].end if gaps else 0
        latest = spans[number + 1].start if number + 1 < len(spans) else len(text)
        start = earliest + len(text[earliest : span.start].rstrip())
        end = latest - len(text[span.end : latest].lstrip())
        parts = [text[start : span.start], span.stand_in, text[span.end : end]]
        if gaps and gaps[-1].is_space and start == earliest:
            gaps[-1].end = end
            gaps[-1].parts += parts
        else:
            gaps.append(_Gap(start, end, parts, is_space=True))
    return gaps


def _replacement(gap: _Gap, text_length: int) -> str:
    """Return what is read in a gap's place: its widest break, or nothing at either end of the text."""
    joined = "".join(gap.parts)
    if not gap.is_space:
        return joined
    if not joined or gap.start == 0 or gap.end == text_length:
        return ""
    return "\n" * min(joined.count("\n"), 2) or " "
