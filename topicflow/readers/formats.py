"""The table of readers, by file suffix. A new format takes one line here."""

from collections.abc import Callable, Iterator
from pathlib import Path

from topicflow.readers.captions import read_captions
from topicflow.readers.delimited import read_delimited
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.excel import read_excel
from topicflow.readers.html import html_text
from topicflow.readers.json_records import read_json, read_json_lines
from topicflow.readers.mail import read_mailbox, read_message
from topicflow.readers.parquet import read_parquet
from topicflow.readers.pdf import pdf_text
from topicflow.readers.plain_text import plain_text
from topicflow.readers.recordings import RECORDING_SUFFIXES, read_recording
from topicflow.readers.sqlite import read_sqlite
from topicflow.readers.word import word_text

# Readers of files that hold rows, mail or a transcript. They yield records.
RECORD_READERS: dict[str, Callable[[Path, InputSettings], Iterator[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".sqlite": read_sqlite,
    ".sqlite3": read_sqlite,
    ".db": read_sqlite,
    ".vtt": read_captions,
    ".srt": read_captions,
    ".eml": read_message,
    ".mbox": read_mailbox,
    **dict.fromkeys(RECORDING_SUFFIXES, read_recording),
}

# Under the first rules, these are read only where they are named, and not in a folder or a zip file.
MAIL_SUFFIXES = (".eml", ".mbox")

# Readers of prose. They return text with a blank line between paragraphs, and headings marked as in Markdown.
PROSE_READERS: dict[str, Callable[[Path, InputSettings], str]] = {
    ".txt": plain_text,
    ".text": plain_text,
    ".md": plain_text,
    ".markdown": plain_text,
    ".rst": plain_text,
    "": plain_text,
    ".html": html_text,
    ".htm": html_text,
    ".xhtml": html_text,
    ".docx": word_text,
    ".pdf": pdf_text,
}

# Every suffix that can be read. A zip file has no reader of its own, because it is read like a folder.
SUFFIXES = [*RECORD_READERS, *PROSE_READERS, ".zip"]

# Office formats that have no reader, and the one that the user can save each as.
_SAVE_AS = {
    ".xls": ".xlsx",
    ".xlsb": ".xlsx",
    ".ods": ".xlsx",
    ".doc": ".docx",
    ".odt": ".docx",
    ".rtf": ".docx",
    ".msg": ".eml",
    ".pst": ".mbox",
}


def unsupported_format_message(path: Path) -> str:
    """Say that a file's format has no reader, and what the user can do about it."""
    readable_suffix = _SAVE_AS.get(path.suffix.lower())
    if readable_suffix:
        return f"cannot read {path.suffix} files. Save it as {readable_suffix}."
    known = " ".join(suffix for suffix in SUFFIXES if suffix)
    return (
        f"cannot read {path.suffix} files. If it is really one of these, say which with --set input.format=NAME: "
        f"{known}."
    )
