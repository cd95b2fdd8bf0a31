"""Cleaning rules for HTML, Markdown, the markup of chats and trackers, placeholders, base64 and links.

These are patterns and not parsers, since a parser gives no offsets for what is inside a line. Every repeat is bounded
or cannot be entered twice, so the time is linear in the text's length.
"""

import html
import re
from collections.abc import Iterator

from topicflow.text.cleaning.spans import Span, has_any
from topicflow.text.fences import is_prose
from topicflow.text.html import ENTITY, TAG, white_space_of
from topicflow.text.placeholders import BASE64, EMOJI_CODES, PLACEHOLDER_LINE, SOUND_CUE

_UNREAD_ELEMENT = re.compile(r"<!--|<(style|script|head)(?:\s[^<>]*+)?>", re.IGNORECASE)

_LINK = re.compile(r"(?:(?:https?|ftp)://|\bwww\.|\bmailto:)[!#-&*-;=?-Z\\^-~]++|\[cid:[^\[\]\s]++\]")
_PUNCTUATION_AFTER_LINK = ".,;:!?*"

_SIGNS_OF_MARKDOWN = (*"#*`[|~", "__", "--", "==")
_MARKDOWN_IMAGE = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")
# Each pattern is searched for only in a text that has its sign. The groups are the syntax, and the rest is text.
_MARKDOWN_INLINE = [
    ("](", re.compile(r"(\[)[^\[\]\n]*+(\]\([^()\s./#]*+[./#][^()\n]*+\))")),
    ("**", re.compile(r"(?<![A-Za-z0-9*])(\*\*\*?)[^\s*][^\n]{0,600}?(\*\*\*?)(?![A-Za-z0-9*])")),
    ("*", re.compile(r"(?<![\w*])(\*)[^\W\d][^*\n]*+(?<! )(\*)(?![\w*])")),
    ("~~", re.compile(r"(~~)[^~\n]++(~~)")),
    ("`", re.compile(r"(?<!`)(`)[^`\n]++(`)(?!`)")),
]
_MARKDOWN_LINE = re.compile(
    r"^[ \t]*+(?:[-*+] \[[ xX]\]"  # A check box.
    r"|(?:```|~~~)[`~]*+[\w+-]*+[ \t\r]*+$"  # The edge of a block of code.
    r"|(?=[^\n]{0,9}[-=_*~]{3})[-=_*~|: ]++\r?$)",  # A rule, or the line under a table's header.
    re.MULTILINE,
)
_HEADING_MARK = re.compile(r"^[ \t]*+#{1,6}(?= )", re.MULTILINE)

_JIRA_MACROS = "color|quote|panel|code|noformat|anchor|expand|info|note|tip|warning|toc|section|column|status"
# Each pattern is searched for only in a text that has its sign. Of one with groups, only those are hidden.
_CHAT_AND_TRACKER_MARKUP = [
    # Jira and Confluence.
    ("{", re.compile(rf"(?<![$\\{{])\{{(?:(?:{_JIRA_MACROS}):[^{{}}\s;][^{{}}\n;]{{0,200}}|{_JIRA_MACROS}|[*_+-])\}}")),
    ("{{", re.compile(r"(\{\{)[^{}\n]{1,200}+(\}\})")),
    (". ", re.compile(r"[hb](?<![^\n].)(?:(?<=h)[1-6]|(?<=b)q)\.(?= )")),
    ("[", re.compile(r"\[(?:~[\w:.@-]{1,130}+|\^[^\[\]\n]{1,200}\.\w{2,5})\]")),
    ("|", re.compile(r"(\[)[^\[\]|\n]{1,300}+(\|(?:https?:|mailto:)[^\[\]\n]{1,2000}+\])")),
    ("!", re.compile(r"(?<!\w)![^\s!|][^!|\n]{0,300}\.(?i:png|jpe?g|gif|svg|webp|bmp)(?:\|[^!\n]{0,200}+)?!")),
    ("(", re.compile(r"\((?:/|flag|flagoff|\*[rgby])\)")),
    # Slack and Discord: people, channels, everyone, their own emoji, times, and links with a label.
    ("<", re.compile(r"<(?:(?:@[!&]?|#)[A-Z\d]{3,20}+|![a-z]++(?:\^[^<>|\n]{1,100}+)?)(?:\|[^<>\n]{0,100}+)?>")),
    ("<", re.compile(r"<(?:a?:\w{1,40}+:\d{5,20}+|t:\d{9,11}+(?::\w)?)>|<at(?: id=[^<>]{1,20}+)?>[^<>]{1,80}+</at>")),
    ("<", re.compile(r"(<(?:https?:|mailto:|tel:)[^\s<>|]{1,2000}+\|)[^<>\n]{1,300}+(>)")),
    # The BBCode of forums and Steam.
    ("[/", re.compile(r"\[(?:img|attach)[^\[\]\n]{0,80}+\][^\[\]\s]{0,2000}+\[/(?:img|attach)\]", re.IGNORECASE)),
    (
        "[/",
        re.compile(
            r"\[/?(?:[bius*]|h[1-6]|hr|url|quote|color|size|font|center|o?list|spoiler|strike|code|table|t[rdh])"
            r"(?:=[^\[\]\n]{1,2000}+)?\]",
            re.IGNORECASE,
        ),
    ),
    (":", EMOJI_CODES),
]
_TRACKER_CODE_EDGE = re.compile(r"\{(?:code|noformat)(?::[^{}\n]{0,200}+)?\}")

# A text with no word of this length is spared the search, which is slower.
_SHORTEST_BASE64_LINE = 60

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
    if not has_any(text, ("://", "www.", "mailto:", "[cid:")):
        return []
    spans = []
    for match in _LINK.finditer(text):
        address = match[0].rstrip(_PUNCTUATION_AFTER_LINK)
        spans.append(Span(match.start(), match.start() + len(address), "links"))
    return spans


def markdown_spans(text: str) -> list[Span]:
    """Find Markdown's syntax, its images and the targets of its links."""
    if not has_any(text, _SIGNS_OF_MARKDOWN):
        return []
    patterns = [_MARKDOWN_IMAGE, _MARKDOWN_LINE]
    if len(text) <= _LONGEST_WITHOUT_HEADING_MARKS:
        patterns.append(_HEADING_MARK)
    spans = [Span(*match.span(), "markdown") for pattern in patterns for match in pattern.finditer(text)]
    for sign, pattern in _MARKDOWN_INLINE:
        for match in pattern.finditer(text) if sign in text else ():
            spans += [Span(*match.span(group), "markdown", "") for group in (1, 2)]
    return spans


def chat_and_tracker_spans(text: str) -> list[Span]:
    """Find the markup of Jira, Slack, Discord, Teams and forums, and emoji codes."""
    spans = []
    for sign, pattern in _CHAT_AND_TRACKER_MARKUP:
        for match in pattern.finditer(text) if sign in text else ():
            spans += [Span(*match.span(group), "markup") for group in range(1, pattern.groups + 1) or [0]]
    return spans


def tracker_code_spans(text: str) -> list[Span]:
    """Find the lines between Jira's {code} or {noformat} marks. Prose is left, as it is in a fenced block."""
    if "{" not in text:
        return []
    edges = list(_TRACKER_CODE_EDGE.finditer(text))
    spans = []
    for opening, closing in zip(edges[::2], edges[1::2], strict=False):
        lines = re.compile(r"\S[^\r\n]*+").finditer(text, opening.end(), closing.start())
        spans += [Span(*line.span(), "code") for line in lines if not is_prose(line[0])]
    return spans


def placeholder_spans(text: str) -> list[Span]:
    """Find sound cues, and lines such as "[No abstract available]"."""
    spans = [Span(*match.span("found"), "placeholders") for match in PLACEHOLDER_LINE.finditer(text)]
    if has_any(text, "[(（{<*"):
        spans += [Span(*match.span(), "placeholders") for match in SOUND_CUE.finditer(text)]
    return spans


def base64_spans(text: str) -> list[Span]:
    """Find pasted files, images and keys."""
    if len(text) < _SHORTEST_BASE64_LINE or max(map(len, text.split()), default=0) < _SHORTEST_BASE64_LINE:
        return []
    return [Span(*match.span(), "base64") for match in BASE64.finditer(text)]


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
