"""Where sentences start. Everything here is a character offset, so no text is ever rebuilt or searched for."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

# A blank line, a Markdown heading or list item, or a Chinese or Japanese stop, none of which spaCy's rules cover.
_HARD_BREAK = re.compile(
    r"\n[^\S\n]*\n\s*|\n(?=[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) )"
    r"|(?<=[。！？])(?![。！？」』”’）])\s*|(?<=[。！？][」』”’）])\s*"
)
_HEADING_LINE = re.compile(r"^#{1,6} .*\n\s*", re.MULTILINE)
_LINE_BREAK = re.compile(r"\n\s*")
_SPACE = re.compile(r"\s+")
_OPENERS = "\"'“‘«„([¿¡"
_LONGEST_SENTENCE = 800
_PIECE = 200
# spaCy refuses a million characters, and slows well before that.
_BLOCK = 100_000


def pieces(text: str, starts: Iterable[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Cut a text into (offset, part) for spaCy, at a paragraph, a sentence or a word where there is one."""
    start = 0
    while len(text) - start > _BLOCK:
        found = (text.rfind(mark, start + _BLOCK // 2, start + _BLOCK) for mark in ("\n\n", ". ", "。", "\n", " "))
        end = next((at + 1 for at in found if at >= 0), start + _BLOCK)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def sentence_starts(text: str, found: Iterable[int]) -> list[int]:
    """Offsets from 0 up, given those that spaCy found. Space belongs to the sentence before it."""
    proposed = {_opening(text, offset) for offset in found}
    proposed |= {match.end() for pattern in (_HARD_BREAK, _HEADING_LINE) for match in pattern.finditer(text)}
    starts = [0]
    for start, end in pairwise([*sorted(proposed - {len(text)}), len(text)]):
        # A fragment with no letter or digit, such as a rule of dashes, is not worth a vector of its own.
        if _has_content(text, start, end) and _has_content(text, starts[-1], start):
            starts.append(start)
    return [piece for start, end in pairwise([*starts, len(text)]) for piece in _bounded(text, start, end)]


def _has_content(text: str, start: int, end: int) -> bool:
    return any(text[i].isalnum() for i in range(start, end))


def _opening(text: str, at: int) -> int:
    """spaCy gives leading space to the new sentence and its opening quote to the old one: swap both."""
    while at < len(text) and text[at].isspace():
        at += 1
    back = at
    while back > 0 and text[back - 1] in _OPENERS:
        back -= 1
    return back if back > 0 and text[back - 1].isspace() else at


def _bounded(text: str, start: int, end: int) -> list[int]:
    """Break an unpunctuated run into sentence-sized pieces, at line ends or spaces where there are any."""
    starts = [start]
    if end - start > _LONGEST_SENTENCE:
        while end - starts[-1] > 2 * _PIECE:
            low, middle, high = (starts[-1] + _PIECE * part // 2 for part in (1, 2, 3))
            gap = _LINE_BREAK.search(text, low, high) or _SPACE.search(text, middle, high)
            starts.append(gap.end() if gap else middle)
    return starts
