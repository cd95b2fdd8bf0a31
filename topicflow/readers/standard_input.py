"""Read standard input, whose compression and format must be told from its content."""

import codecs
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from topicflow.readers.columns import column_key
from topicflow.readers.document import InputSettings
from topicflow.readers.opening import CHUNK_SIZE, open_bytes, temporary_copy
from topicflow.support.notices import notify

# The bytes with which each kind of compressed stream starts.
_COMPRESSION_SIGNATURES = {b"\x1f\x8b": ".gz", b"BZh9": ".bz2", b"\xfd7zXZ": ".xz"}

# Enough bytes to hold any of those signatures.
_SIGNATURE_BYTES = 8

# The bytes with which each binary format starts. Any zip file is taken for a workbook.
_BINARY_SIGNATURES = {b"PAR1": ".parquet", b"SQLite format": ".sqlite", b"%PDF": ".pdf", b"PK\x03\x04": ".xlsx"}

# How each text format opens. The first match wins, so JSON Lines (a whole object on one line) comes before JSON.
_TEXT_OPENINGS = {
    r"WEBVTT": ".vtt",
    r"\d+\s+[\d:,.]+ -->": ".srt",
    r"\{.*\}\s*(\n|$)": ".jsonl",
    r"\{|\[\s*[\[{\"\]]": ".json",
    r"(?i)<!doctype html|<html": ".html",
}

# A `text` header is looked for in this many lines. Looking further would allow more title rows, and mistake more prose.
_HEADER_SEARCH_LINES = 10


@dataclass(frozen=True)
class InputCopy:
    """A temporary file that holds standard input, and its first bytes after decompression."""

    path: Path
    head: bytes


@contextmanager
def copy_standard_input() -> Iterator[InputCopy]:
    """Copy standard input to a file that lasts for the block."""
    stream = sys.stdin.buffer
    signature = stream.peek(_SIGNATURE_BYTES) if hasattr(stream, "peek") else b""
    compression_suffix = _suffix_by_signature(signature, _COMPRESSION_SIGNATURES)
    with temporary_copy(stream, compression_suffix, "standard input") as path:
        with open_bytes(path) as file:
            head = file.read(CHUNK_SIZE)
        yield InputCopy(path, head)


def detect_format(copy: InputCopy, settings: InputSettings) -> str:
    """Return the suffix of the format that standard input appears to be in, or ".txt" if it is in no other."""
    binary_suffix = _suffix_by_signature(copy.head, _BINARY_SIGNATURES)
    if binary_suffix:
        return binary_suffix

    is_utf16 = copy.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = copy.head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    for opening, suffix in _TEXT_OPENINGS.items():
        if re.match(opening, text.lstrip()):
            return suffix

    if settings.text or (settings.split == "file" and _has_text_header(text)):
        return ".csv"
    if settings.split == "file" and text.strip():
        notify("Reading standard input as one plain text. For a table, add --text COLUMN or --set input.format=csv.")
    return ".txt"


def _suffix_by_signature(head: bytes, suffixes: dict[bytes, str]) -> str:
    """Return the suffix whose signature the bytes start with, or ""."""
    for signature, suffix in suffixes.items():
        if head.startswith(signature):
            return suffix
    return ""


def _has_text_header(text: str) -> bool:
    """Tell whether one of the first lines, read as a row of a table, has a cell that says `text`."""
    for line in text.splitlines()[:_HEADER_SEARCH_LINES]:
        cells = re.split("[,;\t|]", line)
        if any(column_key(cell.strip('"')) == "text" for cell in cells):
            return True
    return False
