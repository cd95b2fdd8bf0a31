"""A text as a list of lines, which the rules for mail and logs read."""

import re
from dataclasses import dataclass
from functools import lru_cache

from topicflow.cleaning.spans import Span

_LINE = re.compile(r"\S[^\n\r]*+")


@dataclass(frozen=True, slots=True)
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
    for match in _LINE.finditer(text):
        start = match.start()
        starts_paragraph = not lines or text.count("\n", lines[-1].end, start) > 1
        lines.append(Line(start, start + len(match[0].rstrip()), " ".join(match[0].split()), starts_paragraph))
    return lines


def span_of(first: Line, last: Line, kind: str) -> Span:
    """Return the span from the start of one line to the end of another."""
    return Span(first.start, last.end, kind)
