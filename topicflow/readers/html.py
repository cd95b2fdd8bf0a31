"""Read web pages and HTML mail as plain text, with a blank line between blocks and Markdown for structure.

Markdown converters flatten a table that lays out a page, as most HTML mail has, into one row with no headings.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.opening import open_text, read_all
from topicflow.readers.plain_text import fenced_code, list_item, pipe_table
from topicflow.readers.rejects import BadRow
from topicflow.text.html import BLOCK_TAGS

# Elements that are not displayed, or are controls and menus rather than content.
_SKIPPED_TAGS = {"head", "script", "style", "noscript", "template", "svg", "nav", "iframe", "select", "button", "title"}

# The number of "#" marks that each heading gets.
_HEADING_LEVELS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}

# Stands in for a paragraph break while white space is collapsed, which a control character survives.
_PARAGRAPH_BREAK = "\x01"

# Stands in for a line break in the same way.
_LINE_BREAK = "\x02"

# A block that is already written keeps its white space, as these stand-ins.
_KEEP_SPACE = str.maketrans({"\n": "\x03", " ": "\x04", "\t": "\x05"})
_RESTORE_SPACE = {ord(stand_in): space for space, stand_in in _KEEP_SPACE.items()}

# Items nested deeper than this are not indented further.
_MAX_LIST_DEPTH = 8

# lxml reads these, but refuses to have them set.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def html_text(path: Path, settings: InputSettings) -> str:
    """Return the text that a reader of the page would see, without its navigation."""
    with open_text(path, settings.encoding) as file:
        source = read_all(path, file)
    try:
        root = _parse_html(source)
    except ValueError as error:
        raise BadRow(path, WHOLE_FILE, f"not readable as HTML ({error}). Save the page as text.") from None
    if root is None:
        return ""
    return _element_text(root, _markdown_blocks(root))


def html_mail_text(source: str) -> str:
    """Return the text of an e-mail's HTML part, with ">" before quoted lines as in a plain part."""
    root = _parse_html(source)
    if root is None:
        return ""
    # Inner quotations come first, so that their marks are part of the outer one's text.
    for quotation in reversed(list(root.iter("blockquote"))):
        tail = quotation.tail or ""
        quotation.tail = None
        lines = _element_text(quotation).splitlines()
        quotation.clear()
        quotation.tag = "pre"
        quotation.text = _CONTROL_CODES.sub("", "\n".join(f"> {line}" for line in lines))
        quotation.tail = _CONTROL_CODES.sub("", tail)
    return _element_text(root)


def _element_text(root: Any, written: Mapping[Any, str] | None = None) -> str:
    """Return the displayed text of a parsed page, or of one of its elements.

    `written` has the finished text of some blocks, by their elements.
    """
    collapsed = re.sub(r"\s+", " ", "".join(_text_pieces(root, written or {})))
    paragraphs = []
    for block in collapsed.split(_PARAGRAPH_BREAK):
        paragraph = re.sub(f" ?{_LINE_BREAK} ?", "\n", block).strip()
        # An empty heading leaves only its marks.
        if paragraph.strip("# "):
            paragraphs.append(paragraph)
    text = "\n\n".join(paragraphs)
    return text.translate(_RESTORE_SPACE) if written else text


def _parse_html(source: str) -> Any:
    """Return a page's root element, or None if it is empty. Raise ValueError if it cannot be parsed."""
    from lxml import etree, html

    source = source.replace(_PARAGRAPH_BREAK, " ").replace(_LINE_BREAK, " ")
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(source.encode() or b" ", parser)
    fatal_errors = parser.error_log.filter_from_fatals()
    if fatal_errors:
        raise ValueError(fatal_errors[0].message.strip())
    return root


def _markdown_blocks(root: Any) -> dict[Any, str]:
    """Write each code block, table and list item as Markdown. Inner ones come first, to be part of the outer."""
    written: dict[Any, str] = {}
    numbers = {item: number for ol in root.iter("ol") for number, item in enumerate(ol.iterchildren("li"), 1)}
    for element in reversed(list(root.iter("pre", "table", "li"))):
        if element.tag == "pre":
            written[element] = fenced_code(_preformatted_text(element))
        elif element.tag == "table":
            if table := _table_text(element, written):
                written[element] = table
        elif len(list(islice(element.iterancestors("li"), _MAX_LIST_DEPTH))) < _MAX_LIST_DEPTH:
            marker = f"{numbers[element]}." if element in numbers else "-"
            written[element] = list_item(_element_text(element, written), marker)
    return written


def _preformatted_text(root: Any) -> str:
    """Return the displayed text of a `pre` element, with its white space as it is."""
    from lxml import etree

    pieces = []
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        if event == "end":
            pieces.append("" if element is root else element.tail or "")
        elif _is_skipped(element):
            walker.skip_subtree()
        else:
            starts_line = element.tag in BLOCK_TAGS and not "".join(pieces[-2:]).endswith("\n")
            pieces.append("\n" if element.tag == "br" or starts_line else "")
            pieces.append(element.text or "")
    return "".join(pieces)


def _table_text(table: Any, written: Mapping[Any, str]) -> str | None:
    """Return a table of data as Markdown, under its caption. Return None for one that lays out the page."""
    if table.find(".//table") is not None:
        return None
    rows = []
    parts = list(table.iterchildren("caption"))
    for row in table.iter("tr"):
        cells = list(row.iterchildren("td", "th"))
        parts += cells
        if not (_is_skipped(row) or _is_skipped(row.getparent())):
            rows.append([_element_text(cell, written) for cell in cells])
    captions = [_element_text(caption, written) for caption in table.iterchildren("caption")]
    text = pipe_table(rows)
    # Careless markup may leave text outside the cells, which must not be lost.
    if text is None or _count_characters([table]) > _count_characters(parts):
        return None
    return "\n\n".join([*captions, text]).strip()


def _count_characters(elements: list[Any]) -> int:
    """Count all that some elements hold but white space."""
    text = "".join(piece for element in elements for piece in element.itertext())
    return sum(map(len, text.split()))


def _text_pieces(root: Any, written: Mapping[Any, str]) -> Iterator[str]:
    """Yield the page's text in reading order, with heading marks and the stand-ins for breaks."""
    from lxml import etree

    open_headings = 0
    open_preformatted = 0
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag = element.tag
        is_heading = tag in _HEADING_LEVELS
        # A heading stays on one line, whatever it holds.
        if is_heading or (tag in BLOCK_TAGS and not open_headings):
            yield _PARAGRAPH_BREAK

        depth_change = 1 if event == "start" else -1
        if is_heading:
            open_headings += depth_change
        elif tag == "pre":
            open_preformatted += depth_change

        if event == "end":
            if tag in ("td", "th"):
                yield " "
            text = "" if element is root else element.tail or ""
        elif _is_skipped(element):
            walker.skip_subtree()  # The element's "end" event still follows.
            continue
        elif element in written:
            walker.skip_subtree()
            yield written[element].translate(_KEEP_SPACE)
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
