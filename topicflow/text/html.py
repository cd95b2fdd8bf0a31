"""HTML inside a text: one lexer for its tags and entities, and one table of the elements that break a line.

Cleaning, tokenising and naming all find HTML here. It is a pattern and not a parser, since a parser gives no offsets.
No repeat can be entered twice, so the time is linear in the text's length.
"""

import re
from collections.abc import Callable

# Elements that a browser starts on a new line.
BLOCK_TAGS = frozenset(
    """address article aside blockquote caption dd details div dl dt figcaption figure footer header hr li main ol p pre
    section summary table tbody thead tr ul h1 h2 h3 h4 h5 h6""".split()  # noqa: SIM905
)
# Elements that part the words on either side.
_SPACED_TAGS = re.compile("td|th|img|html|body|head|meta|link|title|style|script|center|video|col|input|!doctype")
# Elements that lie inside a line. The prefixed ones are Microsoft Office's.
_INLINE_TAGS = re.compile(
    r"[abius]|em|strong|span|font|code|tt|kbd|su[bp]|small|big|mark|del|ins|strike|label|wbr|[ovw]:\w+"
)

TAG = re.compile(
    r"(?:<|&lt;)(?P<closing>/)?"  # Exports often escape their HTML once more.
    r"(?P<name>!doctype|[a-z][\w:-]*+)"
    r"(?P<attributes>\s(?:[^<>&]++|&(?![lg]t;))*+)?/?(?:>|&gt;)",
    re.IGNORECASE,
)
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,10});")

# With no attribute in it, a longer stretch between "<" and ">" is prose that compares things.
_LONGEST_TAG_WITHOUT_VALUES = 300


def white_space_of(tag: re.Match[str]) -> str | None:
    """Return the white space that a tag is displayed as, or None if it is not one of HTML's usual elements."""
    name = tag["name"].lower()
    if name == "p":
        return "\n\n"
    if name == "br" or name in BLOCK_TAGS:
        return "\n"
    if _SPACED_TAGS.fullmatch(name):
        return " "
    return "" if _INLINE_TAGS.fullmatch(name) else None


def replace_tags(text: str, stand_in: Callable[[str], str]) -> str:
    """Replace each HTML or XML tag by what `stand_in` gives for it."""

    def replacement(tag: re.Match[str]) -> str:
        is_prose = len(tag[0]) > _LONGEST_TAG_WITHOUT_VALUES and '="' not in tag[0]
        return tag[0] if is_prose else stand_in(tag[0])

    return TAG.sub(replacement, text) if "<" in text or "&lt;" in text else text
