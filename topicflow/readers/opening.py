"""Open a file as bytes or text: decompression, encoding detection and size limits.

The limits are far above real use. They turn a file that would exhaust the machine into a quick, clear error.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from topicflow.errors import ConfigError, InputError
from topicflow.readers.document import WHOLE_FILE
from topicflow.readers.rejects import BadRow
from topicflow.support.notices import notify

# The longest line, field or text. It is many times the longest book, and still fits in memory.
MAX_RECORD_CHARACTERS = 100_000_000

# A compressed file may always unpack to this size, which does no harm however small the file was.
_ALWAYS_ALLOWED_UNPACKED_BYTES = 500_000_000

# Beyond that, it may unpack to this many times its size. Real text compresses far less than a zip bomb does.
_MAX_COMPRESSION_RATIO = 200

# How many bytes or characters are read at a time: enough that calls are few, and little enough to hold in memory.
CHUNK_SIZE = 1024 * 1024

# The function that opens each kind of compressed file, by its suffix.
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# The detector is given at most this much of a file, which bounds its memory and time.
_MAX_DETECTED_BYTES = 4 * CHUNK_SIZE

# A file's parts are chosen for the detector in blocks of this size, which keeps UTF-16 and UTF-32 aligned.
_BLOCK_BYTES = 4096

# Control codes are left out, since they show UTF-16, ISO 2022 and binary files.
_PLAIN_ASCII = b"\t\n\r" + bytes(range(ord(" "), ord("~") + 1))

# The encodings in which people save files. Each rarer one would add wrong guesses on short texts.
_CANDIDATE_ENCODINGS = (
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
    stream = _SizeLimitedStream(path, open_compressed(path, "rb"))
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


def labelled(copy: Path, label: str) -> Path:
    """Return a path that opens `copy`, and prints as `label`."""
    path = _LabelledPath(copy)
    path.label = label
    return path


@contextmanager
def temporary_copy(stream: IO[bytes], suffixes: str, label: str) -> Iterator[Path]:
    """Copy a stream to a file that lasts for the block. Its name ends in `suffixes`, and it prints as `label`."""
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = labelled(Path(folder, f"input{suffixes}"), label)
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a file as text, in `encoding` or else in the one detected. Line ends are left as they are."""
    if not encoding:
        with open_bytes(path) as file:
            encoding = _detect_encoding(path, _telling_bytes(file))
    with _known_encoding(encoding):
        codec = codecs.lookup(encoding).name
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
        return content.decode(encoding or _detect_encoding(where, content))


@contextmanager
def _known_encoding(encoding: str | None) -> Iterator[None]:
    """Turn the block's failure to find the codec that `input.encoding` names into a ConfigError."""
    try:
        yield
    except LookupError:
        raise ConfigError(f"input.encoding: {encoding!r} is not an encoding. Try utf-8 or cp1252.") from None


def _telling_bytes(file: IO[bytes]) -> bytes:
    """Return a file's first block and those that are not all plain ASCII, which alone can tell its encoding."""
    sample = bytearray()
    last_was_telling = True
    # Given more than its limit, the detector knows that the last character may be cut.
    while len(sample) <= _MAX_DETECTED_BYTES and (block := file.read(_BLOCK_BYTES)):
        is_telling = bool(block.translate(None, _PLAIN_ASCII))
        # A character may end in the next block.
        if is_telling or last_was_telling:
            sample += block
        last_was_telling = is_telling
    return bytes(sample)


def _detect_encoding(path: Path | str, content: bytes) -> str:
    """Detect the encoding with chardet. One that is not Unicode is announced, since it is a guess."""
    import chardet

    guess = chardet.detect(
        content,
        max_bytes=_MAX_DETECTED_BYTES,
        include_encodings=_CANDIDATE_ENCODINGS,
        prefer_superset=False,
        compat_names=False,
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
    n_valid_non_ascii = len(text) - len(text.encode("ascii", "ignore")) - n_faults
    if n_valid_non_ascii:
        return n_faults <= max(n_valid_non_ascii, _FAULTS_PER_BYTE)
    return _CUT_OFF_UTF8.fullmatch(content) is not None


def read_all(path: Path, file: IO[str], limit: int | None = None) -> str:
    """Return all of an open file's text. Raise InputError past `limit` characters, by default those of one record."""
    limit = limit or MAX_RECORD_CHARACTERS
    chunks = []
    length = 0
    while chunk := file.read(CHUNK_SIZE):
        chunks.append(chunk)
        length += len(chunk)
        if length > limit:
            raise too_long_error(path, limit)
    return "".join(chunks)


def read_lines(path: Path, file: IO[str]) -> Iterator[str]:
    """Yield an open file's lines. Raise InputError at one that is too long, without reading all of it."""
    number = 0
    while line := file.readline(MAX_RECORD_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_RECORD_CHARACTERS:
            raise too_long_error(f"{path}, line {number}", MAX_RECORD_CHARACTERS)
        yield line


def too_long_error(where: object, limit: int) -> InputError:
    """Build the error for a text that has more than `limit` characters."""
    return InputError(f"{where}: longer than the limit of {limit:,} characters. Cut it into smaller records.")


def check_unpacked_size(path: Path, unpacked_bytes: int, packed_bytes: int) -> None:
    """Raise InputError if a compressed file unpacks to a size that is both large and out of all proportion."""
    if unpacked_bytes > max(_ALWAYS_ALLOWED_UNPACKED_BYTES, _MAX_COMPRESSION_RATIO * packed_bytes):
        raise InputError(
            f"{path}: unpacks to over {_ALWAYS_ALLOWED_UNPACKED_BYTES:,} bytes "
            f"and {_MAX_COMPRESSION_RATIO} times its size, the limit. If it is genuine, unpack it first."
        )


def check_archive_size(path: Path, file: IO[bytes]) -> None:
    """Raise InputError if a zip file, as Excel and Word files are, would unpack to more than the limit.

    The declared sizes can be trusted, because Python reads no more of a member than it declares.
    """
    with zipfile.ZipFile(file) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    check_unpacked_size(path, unpacked_bytes, path.stat().st_size)


class _SizeLimitedStream(io.RawIOBase):
    """A decompressed stream that raises InputError once it has unpacked more than the limit."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path = path
        self._stream = stream
        self._unpacked_bytes = 0
        self._packed_bytes = path.stat().st_size

    def readable(self) -> bool:
        """Return True, as `io.BufferedReader` requires."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill `buffer` with decompressed bytes, and return their number."""
        n_bytes = self._stream.readinto(buffer)
        self._unpacked_bytes += n_bytes
        check_unpacked_size(self._path, self._unpacked_bytes, self._packed_bytes)
        return n_bytes

    def close(self) -> None:
        """Close this stream and the one that it wraps."""
        self._stream.close()
        super().close()
