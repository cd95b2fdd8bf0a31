"""Where sentences start. Everything here is a character offset, so no text is ever rebuilt or searched for."""

import re
from collections.abc import Iterable
from itertools import pairwise

# Ends of sentences that need no punctuation, or no space after it.
_HARD_BREAK = re.compile(
    r"\n[^\S\n]*\n\s*"  # A blank line.
    r"|\n(?=[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) )"  # The line break before a Markdown heading or list item.
    r"|(?<=[。！？])(?![。！？」』”’）])\s*"  # A Chinese or Japanese stop.
    r"|(?<=[。！？][」』”’）])\s*"  # The same, inside a closing quote or bracket.
)
_HEADING_LINE = re.compile(r"^#{1,6} .*\n\s*", re.MULTILINE)
_LINE_BREAK = re.compile(r"\n\s*")
_SPACE = re.compile(r"\s+")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")

# A run of more characters than this is taken for text without punctuation, such as a transcript.
_MAX_SENTENCE_LENGTH = 800
# Such a run is cut into pieces of about this many characters, the length of a long sentence.
_PIECE_LENGTH = 200


def pieces(text: str, starts: Iterable[int]) -> list[str]:
    """Cut a text at these offsets. Each piece runs to the next offset, and the last to the end of the text."""
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def sentence_starts(text: str, after_punctuation: Iterable[int]) -> list[int]:
    """The offsets at which sentences start, rising from 0, given those that follow closing punctuation.

    Space belongs to the sentence before it.
    """
    proposed = set(after_punctuation)
    for pattern in (_HARD_BREAK, _HEADING_LINE):
        proposed.update(match.end() for match in pattern.finditer(text))
    proposed.discard(len(text))

    starts = [0]
    for start, end in pairwise([*sorted(proposed), len(text)]):
        # A fragment with no letter or digit, such as a rule of dashes, is not worth a vector of its own.
        if _has_letter_or_digit(text, start, end) and _has_letter_or_digit(text, starts[-1], start):
            starts.append(start)

    piece_starts = []
    for start, end in pairwise([*starts, len(text)]):
        piece_starts += _split_long_run(text, start, end)
    return piece_starts


def without_blank_pieces(text: str, starts: list[int]) -> list[int]:
    """Join each piece that is only white space to the one before it, or at the text's start to the one after."""
    with_text = [start for start, piece in zip(starts, pieces(text, starts), strict=True) if piece.strip()]
    return [0, *with_text[1:]]


def _has_letter_or_digit(text: str, start: int, end: int) -> bool:
    return bool(_LETTER_OR_DIGIT.search(text, start, end))


def _split_long_run(text: str, start: int, end: int) -> list[int]:
    """The starts of sentence-sized pieces of `text[start:end]`, at line ends or spaces where there are any."""
    starts = [start]
    if end - start <= _MAX_SENTENCE_LENGTH:
        return starts
    while end - starts[-1] > 2 * _PIECE_LENGTH:
        ideal = starts[-1] + _PIECE_LENGTH
        earliest = ideal - _PIECE_LENGTH // 2
        latest = ideal + _PIECE_LENGTH // 2
        gap = _LINE_BREAK.search(text, earliest, latest) or _SPACE.search(text, ideal, latest)
        starts.append(gap.end() if gap else ideal)
    return starts
