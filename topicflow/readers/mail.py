"""Reading e-mail, from a file of one message (.eml) or a mailbox (.mbox)."""

import codecs
import io
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import EmailPolicy
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import IO

from topicflow.errors import InputError, TopicflowError
from topicflow.notices import notify
from topicflow.readers import limits
from topicflow.readers.compression import open_bytes
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.mail_body import attachment_names, body_text
from topicflow.readers.rejects import BadRow, skippable

# The line that opens a message in a mailbox. Its time tells it from a sentence that starts with "From".
_SEPARATOR = re.compile(rb"From (?:-\s*$|\S* +(?:at \S+ +)?\w{3},? .{0,20}\d:\d\d)")

# A mailbox puts ">" before a line of the body that starts with "From ".
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )")

# What mail programs put before the subject of a reply or a forward, in the commonest languages.
_REPLY_PREFIXES = re.compile(
    r"^(?:(?:re|fwd?|aw|wg|sv|vs|tr|rv|res|enc|rif|antw|odp|回复|答复|转发)(?:\[\d+\])? ?[:：]\s*)+", re.IGNORECASE
)

# A message has at least one of these headers.
_USUAL_HEADERS = ("from", "to", "subject", "date", "message-id", "content-type")

# Headers that are read as the text they hold. The parsers for their own kinds raise on malformed values.
_PLAIN_HEADERS = ("from", "to", "date", "message-id")


def read_message(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield the message in an .eml file, or nothing if the file is empty."""
    with open_bytes(path) as file:
        content = file.read(limits.MAX_RECORD_CHARACTERS + 1)
    if len(content) > limits.MAX_RECORD_CHARACTERS:
        raise limits.too_long_error(path, limits.MAX_RECORD_CHARACTERS)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    if content.strip():
        yield _message_record(path, WHOLE_FILE, content.removeprefix(codecs.BOM_UTF8).lstrip(), settings)


def read_mailbox(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each message in an .mbox file."""
    with open_bytes(path) as file:
        for number, content in enumerate(_split_mailbox(path, file), 1):
            with skippable(settings):
                yield _message_record(path, f"message {number}", content, settings)


def _split_mailbox(path: Path, file: IO[bytes]) -> Iterator[bytes]:
    """Yield each message's bytes. Python's `mailbox` cannot read a compressed file, and splits at any "From "."""
    message: bytearray | None = None
    # Latin-1 keeps every byte, and as text the file has lines with any kind of line end.
    for text_line in limits.read_lines(path, io.TextIOWrapper(file, "latin-1", newline="")):
        line = text_line.encode("latin-1")
        if message is None:
            line = line.removeprefix(codecs.BOM_UTF8)
        if _SEPARATOR.match(line):
            if message:
                yield bytes(message)
            message = bytearray()
        elif message is not None:
            message += _ESCAPED_FROM.sub(b"", line)
            if len(message) > limits.MAX_RECORD_CHARACTERS:
                raise limits.too_long_error(f"{path}, one message", limits.MAX_RECORD_CHARACTERS)
        elif line.strip():
            raise InputError(
                f'{path}: not a mailbox, which starts with a "From " line. If it is one message, name it .eml.'
            )
    if message:
        yield bytes(message)


def _message_record(path: Path, place: str, content: bytes, settings: InputSettings) -> Record:
    """Make a record of one message. Its text is its subject and its whole body."""
    try:
        message = _parse(content)
        if not any(name in message for name in _USUAL_HEADERS):
            raise BadRow(path, place, "not an e-mail: it has no From, To or Subject line. Save it again as .eml.")
        body = body_text(message, f"{path}, {place}", settings.encoding)
        attachments = attachment_names(message)
    except TopicflowError:
        raise
    except (ValueError, IndexError, RecursionError) as error:  # What `email` raises on malformed headers and parts.
        raise BadRow(path, place, f"not a readable e-mail ({error!s:.80}). Save it again as .eml.") from None

    subject = _header(message, "subject")
    paragraphs = [_REPLY_PREFIXES.sub("", subject), body]
    fields = {
        "text": "\n\n".join(paragraph for paragraph in paragraphs if paragraph),
        "date": _iso_date(path, _header(message, "date")),
        "subject": subject,
        "sender": _header(message, "from"),
        "to": _header(message, "to"),
        "message_id": _header(message, "message-id").strip("<>"),
        "attachments": "; ".join(attachments),
    }
    return Record(place, fields)


def _parse(content: bytes) -> EmailMessage:
    headers = HeaderRegistry()
    for name in _PLAIN_HEADERS:
        headers.map_to_type(name, headers.default_class)  # type: ignore[arg-type]
    return BytesParser(EmailMessage, policy=EmailPolicy(header_factory=headers)).parsebytes(content)


def _header(message: EmailMessage, name: str) -> str:
    """Return a header, decoded and on one line, or "" if the message lacks it."""
    return " ".join(message.get(name, "").split())


def _iso_date(path: Path, header: str) -> str | None:
    """Return a Date header in ISO 8601. The user cannot mend a sender's faulty date, so that gives only a notice."""
    if not header:
        return None
    try:
        return parsedate_to_datetime(header).isoformat()
    except (ValueError, OverflowError):
        notify(f"{path}: the message with the unreadable date {header!r:.40} is kept with no date.")
        return None
