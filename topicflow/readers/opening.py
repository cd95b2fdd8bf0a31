"""Opening a file as bytes, whether or not it is compressed, and copying a stream to a file that can be opened.

Opening a file as text, whatever its encoding.
"""

# JOINED

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from topicflow.errors import ConfigError
from topicflow.readers.document import WHOLE_FILE
from topicflow.readers.rejects import CHUNK_SIZE, BadRow, SizeLimitedStream
from topicflow.support.notices import notify

# The function that opens each kind of compressed file, by its suffix.
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# The detector is given all of a file up to this size, which bounds the memory that a huge one takes.
_MAX_DETECTED_BYTES = 500_000_000

# The encodings in which people save files. Each rarer one would add wrong guesses on short texts.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-8", "iso8859-13", "iso8859-15"),
    *("koi8-r", "koi8-u", "cp850", "cp866", "mac-roman"),
    *("gb18030", "big5", "cp932", "shift_jis", "euc-jp", "iso2022-jp", "cp949", "euc-kr", "iso2022-kr"),
)

# One wrong byte in UTF-8 can make this many faults, by parting the bytes of a character.
_FAULTS_PER_BYTE = 3

# ASCII that ends in the first bytes of an accented letter, a punctuation mark or an emoji in UTF-8.
_CUT_OFF_UTF8 = re.compile(rb"[\x00-\x7f]*+[\xc2\xc3\xe2\xf0][\x80-\xbf]{0,2}")


def is_compressed(path: Path) -> bool:
    """Tell whether the file's suffix is that of gzip, bzip2 or xz."""
    return path.suffix.lower() in _OPENERS


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format: `.csv` for `a.CSV` and for `a.csv.gz`."""
    if is_compressed(path):
        path = Path(path.stem)
    return path.suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file as a stream of bytes, which is decompressed as it is read."""
    if not is_compressed(path):
        return path.open("rb")
    open_compressed = _OPENERS[path.suffix.lower()]
    stream = SizeLimitedStream(path, open_compressed(path, "rb"))
    return io.BufferedReader(stream, CHUNK_SIZE)


def open_seekable(path: Path) -> IO[bytes]:
    """Open a file for random access, as zip, Parquet and PDF need. A compressed file is unpacked into memory."""
    if not is_compressed(path):
        return path.open("rb")
    with open_bytes(path) as file:
        return io.BytesIO(file.read())


# Before Python 3.12, only the platform's concrete Path class can be subclassed.
class _LabelledPath(type(Path())):  # type: ignore[misc]
    """A path that opens a temporary file, but appears in messages as the thing that the file was copied from."""

    label = ""

    def __fspath__(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return self.label or super().__str__()


@contextmanager
def temporary_copy(stream: IO[bytes], suffixes: str, label: str) -> Iterator[Path]:
    """Copy a stream to a file that lasts for the block. Its name ends in `suffixes`, and it prints as `label`."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = _LabelledPath(folder, f"input{suffixes}")
        path.label = label
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a file as text, in `encoding` or else in the one detected. Line ends are left as they are."""
    with _known_encoding(encoding):
        codec = codecs.lookup(encoding or _detect_encoding(path)).name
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


def decode_bytes(content: bytes, where: str, encoding: str | None) -> str:
    """Return bytes as text, in `encoding` or else in the one detected. `where` names them in a message."""
    with _known_encoding(encoding):
        return content.decode(encoding or _guess_encoding(where, content))


@contextmanager
def _known_encoding(encoding: str | None) -> Iterator[None]:
    """Turn the block's failure to find the codec that `input.encoding` names into a ConfigError."""
    try:
        yield
    except LookupError:
        raise ConfigError(f"input.encoding: {encoding!r} is not an encoding. Try utf-8 or cp1252.") from None


def _detect_encoding(path: Path) -> str:
    with open_bytes(path) as file:
        return _guess_encoding(path, file.read(_MAX_DETECTED_BYTES))


def _guess_encoding(path: Path | str, content: bytes) -> str:
    """Name the encoding of a file's bytes, and announce any but Unicode's own, since those are guesses."""
    import chardet

    guess = chardet.detect(
        content, max_bytes=_MAX_DETECTED_BYTES, include_encodings=_CANDIDATES, prefer_superset=False, compat_names=False
    )
    encoding = guess["encoding"]
    if encoding is None:
        raise BadRow(
            path,
            WHOLE_FILE,
            "this looks like a binary file, not text. Export it as CSV, JSON Lines or plain text. "
            "If it is text with many control codes, add --set input.encoding=utf-8.",
        )
    if encoding == "ascii":
        return "utf-8"
    if encoding.startswith("utf"):
        return encoding
    if _is_damaged_utf8(content):
        return "utf-8"  # Decoding then stops at the damage.
    notify(f"{path} is not UTF-8; reading it as {encoding}. If that is wrong, use --set input.encoding=NAME.")
    return encoding


def _is_damaged_utf8(content: bytes) -> bool:
    """Tell whether bytes are UTF-8 with a few faults. Other encodings seldom form its characters by chance.

    chardet rules UTF-8 out at the first fault, and has no option to weigh the rest.
    """
    text = content.decode("utf-8", "replace")
    n_faults = text.count("\N{REPLACEMENT CHARACTER}")
    n_sound = len(text) - len(text.encode("ascii", "ignore")) - n_faults
    if n_sound:
        return n_faults <= max(n_sound, _FAULTS_PER_BYTE)
    return _CUT_OFF_UTF8.fullmatch(content) is not None
