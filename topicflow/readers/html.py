"""Web pages as plain text: a blank line between blocks, and headings marked as in Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topicflow.readers.decoding import open_bytes, open_text
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.limits import read_all
from topicflow.readers.rejects import BadRow

_UNSEEN = {"head", "script", "style", "noscript", "template", "svg", "nav", "iframe", "select", "button", "title"}
_BLOCKS = {
    *("p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "pre", "address", "hr"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "figure", "figcaption", "details", "summary"),
}
_HEADING = re.compile(r"h([1-6])")
_DECLARED = re.compile(rb"<meta[^>]{0,200}charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
# Stand-ins that survive the collapsing of white space.
_BLOCK_END, _LINE_END = "\x01", "\x02"


def html_text(path: Path, settings: InputSettings) -> str:
    from lxml import etree, html

    with open_text(path, settings.encoding, hint=_declared_encoding(path)) as file:
        source = re.sub("[\x01\x02]", " ", read_all(path, file))
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(source.encode() or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise BadRow(path, WHOLE_FILE, f"not readable as HTML ({fatal[0].message.strip()}). Save the page as text.")
    if root is None:
        return ""
    flat = re.sub(r"\s+", " ", "".join(_parts(root)))
    blocks = (re.sub(f" ?{_LINE_END} ?", "\n", block).strip() for block in flat.split(_BLOCK_END))
    return "\n\n".join(block for block in blocks if block.strip("# "))


def _declared_encoding(path: Path) -> str | None:
    with open_bytes(path) as file:
        declared = _DECLARED.search(file.read(4096))
    return declared[1].decode() if declared else None


def _parts(root: Any) -> Iterator[str]:
    from lxml import etree

    walk, in_heading, in_pre = etree.iterwalk(root, events=("start", "end")), 0, 0
    for event, element in walk:
        tag, step = element.tag, 1 if event == "start" else -1
        heading = _HEADING.fullmatch(tag)
        if heading or (tag in _BLOCKS and not in_heading):
            yield _BLOCK_END
        in_heading, in_pre = in_heading + step * bool(heading), in_pre + step * (tag == "pre")
        if event == "end":
            yield " " * (tag in ("td", "th"))
        elif _is_unseen(element):
            walk.skip_subtree()
            continue
        elif heading or tag == "br":
            yield "#" * int(heading[1]) + " " if heading else " " if in_heading else _LINE_END
        text = (element.text if event == "start" else element.tail) or ""
        yield text.replace("\n", _LINE_END) if in_pre else text


def _is_unseen(element: Any) -> bool:
    hidden = element.get("hidden") is not None or re.search(r"display\s*:\s*none", element.get("style", ""))
    is_permalink = element.tag == "a" and element.text in ("¶", "#") and element.get("href", "").startswith("#")
    return bool(element.tag in _UNSEEN or element.get("role") == "navigation" or hidden or is_permalink)
