"""Reading web pages as plain text: a blank line between blocks, and headings marked as in Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.readers.decoding import open_text
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.limits import read_all
from topicflow.readers.rejects import BadRow

# Elements that are not displayed, or are controls and menus rather than content.
_SKIPPED_TAGS = {"head", "script", "style", "noscript", "template", "svg", "nav", "iframe", "select", "button", "title"}

# Elements that a browser starts on a new line. Each begins and ends a paragraph.
_BLOCK_TAGS = {
    "address",
    "article",
    "aside",
    "blockquote",
    "caption",
    "dd",
    "details",
    "div",
    "dl",
    "dt",
    "figcaption",
    "figure",
    "footer",
    "header",
    "hr",
    "li",
    "main",
    "ol",
    "p",
    "pre",
    "section",
    "summary",
    "table",
    "tr",
    "ul",
}

# The number of "#" marks that each heading gets.
_HEADING_LEVELS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}

# Stands in for a paragraph break while white space is collapsed, which a control character survives.
_PARAGRAPH_BREAK = "\x01"

# Stands in for a line break in the same way.
_LINE_BREAK = "\x02"


def html_text(path: Path, settings: InputSettings) -> str:
    """Return the text that a reader of the page would see, without its navigation."""
    with open_text(path, settings.encoding) as file:
        source = read_all(path, file)
    try:
        root = parse_html(source)
    except ValueError as error:
        raise BadRow(path, WHOLE_FILE, f"not readable as HTML ({error}). Save the page as text.") from None
    return "" if root is None else element_text(root)


def element_text(root: Any) -> str:
    """Return the displayed text of a parsed page, or of one of its elements."""
    collapsed = re.sub(r"\s+", " ", "".join(_text_pieces(root)))
    paragraphs = []
    for block in collapsed.split(_PARAGRAPH_BREAK):
        paragraph = re.sub(f" ?{_LINE_BREAK} ?", "\n", block).strip()
        # An empty heading leaves only its marks.
        if paragraph.strip("# "):
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def parse_html(source: str) -> Any:
    """Return a page's root element, or None if it is empty. Raise ValueError if it cannot be parsed."""
    from lxml import etree, html

    source = source.replace(_PARAGRAPH_BREAK, " ").replace(_LINE_BREAK, " ")
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(source.encode() or b" ", parser)
    fatal_errors = parser.error_log.filter_from_fatals()
    if fatal_errors:
        raise ValueError(fatal_errors[0].message.strip())
    return root


def _text_pieces(root: Any) -> Iterator[str]:
    """Yield the page's text in reading order, with heading marks and the stand-ins for breaks."""
    from lxml import etree

    open_headings = 0
    open_preformatted = 0
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag = element.tag
        is_heading = tag in _HEADING_LEVELS
        # A heading stays on one line, whatever it holds.
        if is_heading or (tag in _BLOCK_TAGS and not open_headings):
            yield _PARAGRAPH_BREAK

        depth_change = 1 if event == "start" else -1
        if is_heading:
            open_headings += depth_change
        elif tag == "pre":
            open_preformatted += depth_change

        if event == "end":
            if tag in ("td", "th"):
                yield " "
            text = element.tail or ""
        elif _is_skipped(element):
            walker.skip_subtree()  # The element's "end" event still follows.
            continue
        else:
            yield _opening_mark(tag, in_heading=open_headings > 0)
            text = element.text or ""
        yield text.replace("\n", _LINE_BREAK) if open_preformatted else text


def _opening_mark(tag: str, *, in_heading: bool) -> str:
    """Return what an opening tag adds to the text: a heading's marks, a line break, or nothing."""
    if tag in _HEADING_LEVELS:
        return "#" * _HEADING_LEVELS[tag] + " "
    if tag == "br":
        return " " if in_heading else _LINE_BREAK
    return ""


def _is_skipped(element: Any) -> bool:
    """Tell whether an element is hidden, is navigation, or is the "¶" link beside a heading."""
    if element.tag in _SKIPPED_TAGS or element.get("role") == "navigation":
        return True
    if element.get("hidden") is not None or re.search(r"display\s*:\s*none", element.get("style", "")):
        return True
    return element.tag == "a" and element.text in ("¶", "#") and element.get("href", "").startswith("#")
