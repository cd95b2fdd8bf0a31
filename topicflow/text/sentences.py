"""Where sentences start. Everything here is a character offset, so no text is ever rebuilt or searched for."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

# Ends of sentences that spaCy's rules do not cover.
_HARD_BREAK = re.compile(
    r"\n[^\S\n]*\n\s*"  # A blank line.
    r"|\n(?=[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) )"  # The line break before a Markdown heading or list item.
    r"|(?<=[。！？])(?![。！？」』”’）])\s*"  # A Chinese or Japanese stop.
    r"|(?<=[。！？][」』”’）])\s*"  # The same, inside a closing quote or bracket.
)
_HEADING_LINE = re.compile(r"^#{1,6} .*\n\s*", re.MULTILINE)
_LINE_BREAK = re.compile(r"\n\s*")
_SPACE = re.compile(r"\s+")
_OPENING_MARKS = "\"'“‘«„([¿¡"

# A run of more characters than this is taken for text without punctuation, such as a transcript.
_MAX_SENTENCE_LENGTH = 800
# Such a run is cut into pieces of about this many characters, the length of a long sentence.
_PIECE_LENGTH = 200
# spaCy refuses a million characters, and slows well before that.
_MAX_BLOCK_LENGTH = 100_000
# Where to end a block, best first: at a paragraph, a sentence, a line or a word.
_BLOCK_SEPARATORS = ("\n\n", ". ", "。", "\n", " ")


def pieces(text: str, starts: Iterable[int]) -> list[str]:
    """Cut a text at these offsets. Each piece runs to the next offset, and the last to the end of the text."""
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Cut a text into blocks short enough for spaCy, and yield each as (offset, block)."""
    start = 0
    while len(text) - start > _MAX_BLOCK_LENGTH:
        end = _block_end(text, start)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def _block_end(text: str, start: int) -> int:
    """The offset at which to end a block: at the best separator in its second half, or else at its full length."""
    limit = start + _MAX_BLOCK_LENGTH
    for separator in _BLOCK_SEPARATORS:
        offset = text.rfind(separator, start + _MAX_BLOCK_LENGTH // 2, limit)
        if offset >= 0:
            return offset + 1
    return limit


def sentence_starts(text: str, spacy_starts: Iterable[int]) -> list[int]:
    """The offsets at which sentences start, rising from 0, given those that spaCy proposes.

    Space belongs to the sentence before it.
    """
    proposed = {_adjusted_start(text, offset) for offset in spacy_starts}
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


def _has_letter_or_digit(text: str, start: int, end: int) -> bool:
    return any(text[offset].isalnum() for offset in range(start, end))


def _adjusted_start(text: str, offset: int) -> int:
    """Move one of spaCy's sentence starts past leading space, and back over an opening quote or bracket."""
    while offset < len(text) and text[offset].isspace():
        offset += 1
    before_marks = offset
    while before_marks > 0 and text[before_marks - 1] in _OPENING_MARKS:
        before_marks -= 1
    # A quote with no space before it closes the previous sentence.
    if before_marks > 0 and text[before_marks - 1].isspace():
        return before_marks
    return offset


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
