"""Cleaning rules for HTML, Markdown and links.

These are patterns and not parsers, since a parser gives no offsets for what is inside a line. Every repeat is bounded
or cannot be entered twice, so the time is linear in the text's length.
"""

import html
import re
from collections.abc import Iterator

from topicflow.text.cleaning.spans import Span
from topicflow.text.html import ENTITY, TAG, white_space_of

_UNREAD_ELEMENT = re.compile(r"<!--|<(style|script|head)(?:\s[^<>]*+)?>", re.IGNORECASE)

_LINK = re.compile(r"(?:(?:https?|ftp)://|\bwww\.|\bmailto:)[!#-&*-;=?-Z\\^-~]++|\[cid:[^\[\]\s]++\]")
_PUNCTUATION_AFTER_LINK = ".,;:!?*"

_MARKDOWN_CUE = re.compile(r"[#*`\[|~]|__|--|==")
_MARKDOWN_IMAGE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")
# In each of these, the groups are the syntax and the rest is text.
_MARKDOWN_INLINE = [
    re.compile(r"(\[)[^\[\]\n]*+(\]\([^()\s./#]*+[./#][^()\n]*+\))"),
    re.compile(r"(?<![A-Za-z0-9*])(\*\*\*?)[^\s*][^\n]{0,600}?(\*\*\*?)(?![A-Za-z0-9*])"),
    re.compile(r"(?<![\w*])(\*)[^\W\d][^*\n]*+(?<! )(\*)(?![\w*])"),
    re.compile(r"(~~)[^~\n]++(~~)"),
    re.compile(r"(?<!`)(`)[^`\n]++(`)(?!`)"),
]
_MARKDOWN_LINE = re.compile(
    r"^[ \t]*+(?:[-*+] \[[ xX]\]"  # A check box.
    r"|(?:```|~~~)[`~]*+[\w+-]*+[ \t\r]*+$"  # The edge of a block of code.
    r"|(?=[^\n]{0,9}[-=_*]{3})[-=_*|: ]++\r?$)",  # A rule, or the line under a table's header.
    re.MULTILINE,
)
_HEADING_MARK = re.compile(r"^[ \t]*+#{1,6}(?= )", re.MULTILINE)

# A longer text may be cut into segments, and the segmenter reads the marks of its headings.
_LONGEST_WITHOUT_HEADING_MARKS = 3_000


def html_spans(text: str) -> list[Span]:
    """Find tags, entities, comments, styles and scripts. A tag that is only mentioned, as in "a <div>", is text."""
    spans: list[Span] = []
    if "<" in text or "&lt;" in text:
        tags = [(tag, space) for tag in TAG.finditer(text) if (space := white_space_of(tag)) is not None]
        if any(tag["closing"] or tag["name"].lower() == "br" or "=" in (tag["attributes"] or "") for tag, _ in tags):
            spans += [Span(*tag.span(), "html", space) for tag, space in tags]
        spans += _unread_elements(text)
    if "&" in text:
        for entity in ENTITY.finditer(text):
            character = html.unescape(entity[0])
            if len(character) == 1:
                spans.append(Span(*entity.span(), "html", character if character.isprintable() else " "))
    return spans


def html_quote_spans(text: str) -> list[Span]:
    """Find the <blockquote> elements, in which mail programs put the earlier messages."""
    spans = []
    open_tags = []
    for tag in TAG.finditer(text) if "</" in text else ():
        if tag["name"].lower() != "blockquote":
            continue
        if not tag["closing"]:
            open_tags.append(tag)
        elif open_tags:
            spans.append(Span(open_tags.pop().start(), tag.end(), "quotes", "\n"))
    return spans


def link_spans(text: str) -> list[Span]:
    """Find web addresses."""
    if ":" not in text and "www." not in text:
        return []
    spans = []
    for match in _LINK.finditer(text):
        address = match[0].rstrip(_PUNCTUATION_AFTER_LINK)
        spans.append(Span(match.start(), match.start() + len(address), "links"))
    return spans


def markdown_spans(text: str) -> list[Span]:
    """Find Markdown's syntax, its images and the targets of its links."""
    if not _MARKDOWN_CUE.search(text):
        return []
    patterns = [_MARKDOWN_IMAGE, _MARKDOWN_LINE]
    if len(text) <= _LONGEST_WITHOUT_HEADING_MARKS:
        patterns.append(_HEADING_MARK)
    spans = [Span(*match.span(), "markdown") for pattern in patterns for match in pattern.finditer(text)]
    for pattern in _MARKDOWN_INLINE:
        for match in pattern.finditer(text):
            spans += [Span(*match.span(group), "markdown", "") for group in (1, 2)]
    return spans


def _unread_elements(text: str) -> Iterator[Span]:
    """Yield the comments, styles, scripts and heads, with all that is in them."""
    unclosed = set()
    position = 0
    while opening := _UNREAD_ELEMENT.search(text, position):
        position = opening.end()
        end_mark = f"</{opening[1].lower()}>" if opening[1] else "-->"
        if end_mark in unclosed:
            continue
        if closing := re.compile(end_mark, re.IGNORECASE).search(text, position):
            yield Span(opening.start(), closing.end(), "html")
            position = closing.end()
        else:
            unclosed.add(end_mark)
