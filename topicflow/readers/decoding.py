"""Opening a file as text, whatever its encoding."""

import codecs
import io
from pathlib import Path

from topicflow.errors import ConfigError, InputError
from topicflow.notices import notify
from topicflow.readers.compression import open_bytes
from topicflow.readers.limits import CHUNK_SIZE

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

# Pages that declare one of these encodings mean its superset, which is how browsers read them.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030"}

# How much of a file's start is searched for NUL bytes. UTF-16 and binary files show theirs early.
_HEAD_BYTES = 4096

# A stray NUL or two is a fault of some exports. More mean UTF-16, or no text at all.
_MAX_STRAY_NULS = 2

# Latin text in UTF-16 has a NUL in every second byte. Half as many leaves room for other characters.
_UTF16_MIN_NUL_SHARE = 0.25

# In the bytes between those it has almost none, whereas a binary file has NULs anywhere.
_UTF16_MAX_MISPLACED_NUL_SHARE = 0.02

# Western European text has more than this many plain letters to each accented one. Other scripts have fewer.
_WESTERN_LETTERS_PER_ACCENT = 5


def open_text(path: Path, encoding: str | None, *, declared: str | None = None) -> io.TextIOWrapper:
    """Open a file as text, in `encoding` or else in the one detected. Line ends are left as they are.

    `declared` is the encoding that the file claims to have. It is used only if the file is not valid UTF-8.
    """
    try:
        codec = codecs.lookup(encoding or _detect_encoding(path, declared)).name
    except LookupError:
        raise ConfigError(f"input.encoding: {encoding!r} is not an encoding. Try utf-8 or cp1252.") from None
    if codec == "utf-8":
        codec = "utf-8-sig"  # Drops a byte-order mark, if there is one.
    return io.TextIOWrapper(open_bytes(path), codec, newline="")


def first_undecodable_line(path: Path, encoding: str) -> int:
    """Return the number of the first line that is not in this encoding, or 1 if there is none."""
    with io.TextIOWrapper(open_bytes(path), encoding, errors="replace") as file:
        for number, line in enumerate(file, 1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return number
    return 1


def _detect_encoding(path: Path, declared: str | None) -> str:
    """Name a file's encoding: that of its byte-order mark, or else UTF-16, UTF-8 or a legacy one."""
    with open_bytes(path) as file:
        chunk = file.read(CHUNK_SIZE)
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if chunk.startswith(mark):
                return encoding

        head = chunk[:_HEAD_BYTES]
        if head.count(b"\0") > _MAX_STRAY_NULS:
            return _detect_utf16(path, head)

        decoder = codecs.getincrementaldecoder("utf-8")()
        has_multibyte_characters = False
        while chunk:
            try:
                text = decoder.decode(chunk)
            except UnicodeDecodeError as error:
                valid_part = error.object[: error.start]
                if has_multibyte_characters or not valid_part.isascii():
                    return "utf-8"  # Damaged UTF-8. Another encoding would garble the rest, so let reading fail.
                return _declared_legacy_encoding(declared) or _detect_legacy_encoding(path, chunk)
            if not text.isascii():
                has_multibyte_characters = True
            chunk = file.read(CHUNK_SIZE)
    return "utf-8"


def _detect_utf16(path: Path, head: bytes) -> str:
    """Name the byte order of UTF-16 that has no mark, from where its NULs lie. Raise InputError for a binary file."""
    even_nuls = head[::2].count(b"\0")
    odd_nuls = head[1::2].count(b"\0")
    many_on_one_side = max(even_nuls, odd_nuls) / len(head) > _UTF16_MIN_NUL_SHARE
    few_on_the_other = min(even_nuls, odd_nuls) / len(head) < _UTF16_MAX_MISPLACED_NUL_SHARE
    if many_on_one_side and few_on_the_other:
        return "utf-16-be" if even_nuls > odd_nuls else "utf-16-le"
    raise InputError(f"{path}: this is a binary file, not text. Export it as CSV, JSON Lines or plain text.")


def _declared_legacy_encoding(declared: str | None) -> str | None:
    """Return the codec for a declared encoding, or None if it is unknown or is one that the bytes have ruled out."""
    if not declared:
        return None
    try:
        codec = codecs.lookup(declared).name
    except LookupError:
        return None
    if codec.startswith(("utf", "ascii")):
        return None
    return _SUPERSETS.get(codec, codec)


def _detect_legacy_encoding(path: Path, chunk: bytes) -> str:
    """Guess and announce the encoding of bytes that are not UTF-8."""
    from charset_normalizer import from_bytes

    n_non_ascii = sum(1 for byte in chunk if byte > 0x7F)
    n_letters = sum(1 for byte in chunk if ord("A") <= byte <= ord("z"))
    is_western = n_non_ascii < n_letters / _WESTERN_LETTERS_PER_ACCENT
    encoding = "cp1252"
    if not is_western:
        # The chunk may end in the middle of a character.
        whole_lines = chunk[: chunk.rfind(b"\n") + 1]
        best_guess = from_bytes(whole_lines or chunk).best()
        if best_guess:
            encoding = best_guess.encoding
    notify(f"{path} is not UTF-8; reading it as {encoding}. If that is wrong, use --set input.encoding=NAME.")
    return encoding
