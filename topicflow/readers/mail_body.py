"""The text of an e-mail's body, from whichever of its MIME parts hold it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from topicflow.readers.decoding import decode_bytes
from topicflow.readers.html import element_text, parse_html

# Mail programs declare these encodings and write their supersets, or call them by names that Python lacks.
_SUPERSETS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "ks_c_5601-1987": "cp949",
    "euc-kr": "cp949",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "tis-620": "cp874",
    "iso-8859-8-i": "iso-8859-8",
}

# In flowed text (RFC 3676), a line that ends with a space runs on. A quoted line keeps its break, and so its marks.
_FLOWED_LINE = re.compile(r"^(?!>|-- $)(.*) \n(?=.)", re.MULTILINE)

# lxml reads these, but refuses to have them set.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def body_text(message: Any, where: str, encoding: str | None) -> str:
    """Return all that a message says, quoted replies and forwarded messages included, without its attachments.

    `encoding` is used where a part's own is missing or wrong. `where` names the message in a notice.
    """
    if message.get_content_type() == "multipart/alternative":
        # The plain form comes first. Some senders leave it empty.
        texts = (body_text(part, where, encoding) for part in message.iter_parts())
        return next(filter(None, texts), "")
    if message.is_multipart():
        texts = (body_text(part, where, encoding) for part in _shown_parts(message))
        return "\n\n".join(filter(None, texts))
    # A damaged message may declare parts and have none.
    is_plain = message.get_content_type() == "text/plain" or message.get_content_maintype() == "multipart"
    if is_plain:
        return _unwrapped(message, _decoded(message, where, encoding)).strip()
    if message.get_content_type() == "text/html":
        return _html_body(_decoded(message, where, encoding))
    return ""


def attachment_names(message: Any) -> list[str]:
    """List the names of the files that are attached to a message."""
    return [name for part in message.walk() if (name := part.get_filename())]


def decode_declared(content: bytes, charsets: list[str], where: str, encoding: str | None) -> str:
    """Return bytes as text, in the first of `charsets` that fits, or else in `encoding` or the one detected."""
    for charset in charsets:
        with suppress(LookupError, UnicodeDecodeError):
            return content.decode(_SUPERSETS.get(charset, charset))
    return decode_bytes(content, where, encoding)


def _shown_parts(message: Any) -> Iterator[Any]:
    """Yield the parts that are not attached files. A message forwarded as an attachment is among them."""
    for part in message.get_payload():
        is_file = part.is_attachment() or part.get_filename()
        if not is_file or part.get_content_type() == "message/rfc822":
            yield part


def _decoded(part: Any, where: str, encoding: str | None) -> str:
    """Return a part's text, with every line end made a newline."""
    text = decode_declared(part.get_payload(decode=True), [part.get_content_charset("us-ascii")], where, encoding)
    return re.sub(r"\r\n?", "\n", text)


def _unwrapped(part: Any, text: str) -> str:
    """Join the lines that the sender's program wrapped, if the part says that it did."""
    if str(part.get_param("format")).lower() != "flowed":
        return text
    adds_the_space = str(part.get_param("delsp")).lower() == "yes"
    return _FLOWED_LINE.sub(r"\1" if adds_the_space else r"\1 ", text)


def _html_body(source: str) -> str:
    """Return the text of an HTML part, with ">" before quoted lines as in a plain one."""
    root = parse_html(source)
    if root is None:
        return ""
    # Inner quotations come first, so that their marks are part of the outer one's text.
    for quotation in reversed(list(root.iter("blockquote"))):
        tail = quotation.tail or ""
        quotation.tail = None
        lines = element_text(quotation).splitlines()
        quotation.clear()
        quotation.tag = "pre"
        quotation.text = _CONTROL_CODES.sub("", "\n".join(f"> {line}" for line in lines))
        quotation.tail = _CONTROL_CODES.sub("", tail)
    return element_text(root)
