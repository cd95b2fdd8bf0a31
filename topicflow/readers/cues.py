"""A cue of a caption file, and the markup in its lines."""

import html
import re
from dataclasses import dataclass

# WebVTT's way to name a speaker: "<v Ann Lee>".
_VOICE_TAG = re.compile(r"<v(?:\.[\w.-]{1,80})?\s(?P<name>[^<>]{0,200})>")

# Only the known kinds of markup are removed, so that "a < b" stays text.
_MARKUP = re.compile(
    r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]{0,200})?>"  # <i>, </font>, <v Ann>
    r"|<\d[\d:.]{3,20}>"  # The time of one word: <00:01.200>
    r"|\{\\[^{}]{0,80}\}",  # A position code: {\an8}
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Cue:
    """The lines that are on screen together, and when, in seconds."""

    start: float
    end: float
    lines: list[str]


def voice_name(line: str) -> str | None:
    """Return the name in a line's WebVTT voice tag, or None if it has no such tag."""
    tag = _VOICE_TAG.search(line)
    return html.unescape(tag["name"]).strip() if tag else None


def without_markup(line: str) -> str:
    """Return a line as it is displayed: without tags, with entities decoded and with single spaces."""
    displayed = html.unescape(_MARKUP.sub("", line))
    return " ".join(displayed.split())
