"""Opening a file as text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from topicflow.errors import ConfigError, InputError
from topicflow.notices import notify
from topicflow.readers.limits import Unpacking

COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK = 1 << 20


def format_suffix(path: Path) -> str:
    """`.csv` for `a.CSV` and for `a.csv.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    if unpack := COMPRESSIONS.get(path.suffix.lower()):
        return io.BufferedReader(Unpacking(path, unpack(path, "rb")), _CHUNK)
    return path.open("rb")


def open_seekable(path: Path) -> IO[bytes]:
    """For formats that are read from their end, which a compressed stream cannot be."""
    if path.suffix.lower() not in COMPRESSIONS:
        return path.open("rb")
    with open_bytes(path) as file:
        return io.BytesIO(file.read())


def open_text(path: Path, encoding: str | None, *, hint: str | None = None) -> io.TextIOWrapper:
    """Line ends are left as they are. `hint` is the encoding that a file claims, believed unless it is UTF-8."""
    try:
        codec = codecs.lookup(encoding or _detect_encoding(path, hint)).name
    except LookupError:
        raise ConfigError(f"input.encoding: {encoding!r} is not an encoding. Try utf-8 or cp1252.") from None
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig" if codec == "utf-8" else codec, newline="")


def without_fence(lines: Iterator[str]) -> Iterator[str]:
    """Data copied from a chat or a web page comes between two lines of backticks, which become empty lines."""
    first = next(lines, "")
    if not re.fullmatch(r"```\w*\s*", first):
        return chain([first], lines)
    return chain(["\n"], ("\n" if line.strip() == "```" else line for line in lines))


def _detect_encoding(path: Path, hint: str | None) -> str:
    with open_bytes(path) as file:
        chunk = file.read(_CHUNK)
        if marked := next((name for mark, name in _MARKS.items() if chunk.startswith(mark)), None):
            return marked
        # One stray NUL is a fault of some exports. Many mean UTF-16, or no text at all.
        if chunk[:4096].count(0) > 2:
            return _unmarked_utf16(path, chunk[:4096])
        decoder, seen_multibyte = codecs.getincrementaldecoder("utf-8")(), False
        while chunk:
            try:
                seen_multibyte |= not decoder.decode(chunk).isascii()
            except UnicodeDecodeError as error:
                if seen_multibyte or not error.object[: error.start].isascii():
                    return "utf-8"  # Damaged UTF-8. Another encoding would garble the rest, so let reading fail.
                return _believed(hint) or _legacy_encoding(path, chunk)
            chunk = file.read(_CHUNK)
    return "utf-8"


def _believed(hint: str | None) -> str | None:
    try:
        name = codecs.lookup(hint or "utf-8").name
    except LookupError:
        return None
    # Pages that say Latin-1 mean its Windows superset.
    return None if name.startswith(("utf", "ascii")) else {"iso8859-1": "cp1252", "gb2312": "gb18030"}.get(name, name)


def _unmarked_utf16(path: Path, head: bytes) -> str:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    raise InputError(f"{path}: this is a binary file, not text. Export it as CSV, JSON Lines or plain text.")


def _legacy_encoding(path: Path, chunk: bytes) -> str:
    """Western European text has a few accented letters among plain ones. Other scripts need a detector."""
    from charset_normalizer import from_bytes

    high = sum(byte > 127 for byte in chunk)
    letters = sum(65 <= byte <= 122 for byte in chunk)
    best = None if high < letters / 5 else from_bytes(chunk[: chunk.rfind(b"\n") + 1] or chunk).best()
    encoding = best.encoding if best else "cp1252"
    notify(f"{path} is not UTF-8; reading it as {encoding}. If that is wrong, use --set input.encoding=NAME.")
    return encoding


def undecodable_line(path: Path, encoding: str) -> int:
    """The number of the first line that is not in this encoding."""
    with io.TextIOWrapper(open_bytes(path), encoding, errors="replace") as file:
        return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)
