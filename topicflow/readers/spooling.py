"""Input that is not a file of its own: standard input, and the members of a zip file."""

import codecs
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.decoding import format_suffix, open_bytes, open_seekable
from topicflow.readers.document import InputSettings
from topicflow.readers.formats import SUFFIXES
from topicflow.readers.grid import plain_name
from topicflow.readers.limits import check_archive

_PACKED = {b"\x1f\x8b": ".gz", b"BZh9": ".bz2", b"\xfd7zXZ": ".xz"}
_SIGNATURES = {b"PAR1": ".parquet", b"SQLite format": ".sqlite", b"%PDF": ".pdf", b"PK\x03\x04": ".xlsx"}
_OPENINGS = {
    r"WEBVTT": ".vtt",
    r"\d+\s+[\d:,.]+ -->": ".srt",
    r"\{.*\}\s*(\n|$)": ".jsonl",
    r"\{|\[\s*[\[{\"\]]": ".json",
    r"(?i)<!doctype html|<html": ".html",
}


class _Copy(type(Path())):  # type: ignore[misc]
    """A temporary file that messages call by the name of what it was copied from."""

    label = ""

    def __fspath__(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return self.label or super().__str__()


@contextmanager
def _copied(stream: IO[bytes], suffixes: str, label: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="topicflow-") as folder:
        path = _Copy(folder, f"input{suffixes}")
        path.label = label
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path


@contextmanager
def standard_input(settings: InputSettings) -> Iterator[tuple[Path, str]]:
    """A copy of it, and its format."""
    stream = sys.stdin.buffer
    head = stream.peek(8) if hasattr(stream, "peek") else b""
    packing = next((suffix for mark, suffix in _PACKED.items() if head.startswith(mark)), "")
    with _copied(stream, packing, "standard input") as path:
        with open_bytes(path) as file:
            head = file.read(1 << 20)
        yield path, f".{settings.format}" if settings.format else _format_of(head, settings)


def _format_of(head: bytes, settings: InputSettings) -> str:
    if binary := next((suffix for mark, suffix in _SIGNATURES.items() if head.startswith(mark)), None):
        return binary
    text = head.decode(
        "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig", "replace"
    )
    if marked := next((suffix for opening, suffix in _OPENINGS.items() if re.match(opening, text.lstrip())), None):
        return marked
    cells = {plain_name(cell.strip('"')) for line in text.splitlines()[:10] for cell in re.split("[,;\t|]", line)}
    if settings.text or ("text" in cells and settings.split == "file"):
        return ".csv"
    if settings.split == "file" and text.strip():
        notify("Reading standard input as one plain text. For a table, add --text COLUMN or --set input.format=csv.")
    return ".txt"


def zip_members(path: Path) -> Iterator[tuple[Path, str]]:
    """A copy of each readable member in turn, and its name. No member's name is ever used as a path."""
    try:
        with open_seekable(path) as file:
            check_archive(path, file)
            with zipfile.ZipFile(file) as archive:
                names = [
                    name for name in sorted(archive.namelist()) if not re.search(r"(^|/)(\.|__MACOSX|~\$)|/$", name)
                ]
                readable = [name for name in names if format_suffix(Path(name)) in set(SUFFIXES) - {".zip"}]
                if len(readable) < len(names):
                    notify(f"{path}: passed over {len(names) - len(readable)} file(s) in other formats.")
                for name in readable:
                    last, kind = PurePosixPath(name).suffix.lower(), format_suffix(Path(name))
                    with (
                        archive.open(name) as member,
                        _copied(member, kind + last * (last != kind), f"{path}/{name}") as copy,
                    ):
                        yield copy, name
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"{path}: not a readable zip file ({error}). Unpack it, and give the folder.") from None
