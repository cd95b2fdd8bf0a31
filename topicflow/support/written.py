"""Write output files safely: none replaces an input, loses a user's edit, or is read back as a document.

A hidden ledger in each output's folder holds the checksums of what was written there. It lies beside the files, so
that it moves with them and holds for every user of a shared folder.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path

from topicflow.errors import ConfigError, refuse_address_as_output
from topicflow.support.files import atomic, file_checksum, naming_failures
from topicflow.support.notices import notify

LEDGER = ".topicflow-outputs"

# What a project keeps in its folder. `store/paths.py` has the layout, and lies in a higher layer.
_PROJECT_MARKER = "topicflow.json"
_TOP_FILES = ("report.html", "topics.csv")
_PROJECT_PARTS = {
    _PROJECT_MARKER,
    *_TOP_FILES,
    ".lock",
    ".receipts",
    "versions",
    "shards",
    "models",
    "tables",
    "audit.json",
    "unsaved.json",
}

# The name that `keep_copy` gives. Eight digits of a checksum tell a day's copies apart.
_COPY_NAME = re.compile(r".*\.kept-[0-9]{8}-[0-9a-f]{8}(\.[^.]*)?")
_COPY_DIGITS = 8

_project: ContextVar[Path | None] = ContextVar("project", default=None)


@dataclass
class Output:
    """A ledger entry: the checksum of each file written under one name, and the project that the last came from."""

    checksums: set[str] = field(default_factory=set)
    project: Path | None = None

    @property
    def is_of_this_project(self) -> bool:
        """Whether it came from the project that `working_on` names."""
        return self.project is not None and self.project == _project.get()

    def is_unedited(self, path: Path) -> bool:
        """Return whether the file is still as topicflow wrote it."""
        return file_checksum(path) in self.checksums


@contextmanager
def working_on(project: Path) -> Iterator[None]:
    """Say which project the block reads and writes for. Its exports may be another's input, but not its own."""
    token = _project.set(project.resolve())
    try:
        yield
    finally:
        _project.reset(token)


def outputs_in(folder: Path) -> dict[str, Output]:
    """Return what topicflow has written in a folder, by name."""
    ledger = folder / LEDGER
    outputs: dict[str, Output] = {}
    with suppress(OSError):
        for line in ledger.read_bytes().splitlines() if ledger.is_file() else []:
            # A line that a kill has cut short is passed over.
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                output = outputs.setdefault(entry["name"], Output())
                output.checksums.add(entry["sha256"])
                output.project = (folder / entry["project"]).resolve() if entry["project"] else None
    return outputs


def is_copy_or_top_file(path: Path) -> bool:
    """Return whether a file is a copy that `keep_copy` made, or a project's report or table of topics."""
    is_top_file = path.name in _TOP_FILES and (path.parent / _PROJECT_MARKER).exists()
    return is_top_file or _COPY_NAME.fullmatch(path.name) is not None


def check_output(path: Path, inputs: Iterable[str | os.PathLike] = ()) -> None:
    """Refuse a path that cannot be written, or that is a project's own file or among the `inputs`.

    `inputs` are files, folders and patterns. Call this before slow work, and before anything is published.
    """
    refuse_address_as_output(path)
    if str(path) == "-":
        raise ConfigError("- is no file's name. Give one, or print the table or digest with `export` and no -o.")
    path = path.expanduser()
    if _is_device_or_pipe(path):
        return
    target = Path(os.path.realpath(path))
    for folder in target.parents:
        if target.relative_to(folder).parts[0] in _PROJECT_PARTS and os.path.isfile(folder / _PROJECT_MARKER):  # noqa: PTH113 (Path.is_file raises on a folder that may not be searched)
            raise ConfigError(f"{path} is among the project's own files. Give another name.")
    if fault := why_unwritable(target):
        raise ConfigError(f"{path} {fault}")
    if any(_is_read_from(target, Path(source).expanduser()) for source in inputs):
        raise ConfigError(f"{path} is an input, so it is not written over. Give another name.")


def why_unwritable(path: Path) -> str | None:
    """Return why a file cannot be replaced or made, with the remedy, or None if it can."""
    try:
        if path.is_dir():
            return "is a folder. Give the name of a file."
        if path.is_file() and not path.is_symlink():
            # A rename would replace a read-only file all the same, against its owner's wish.
            if not path.stat().st_mode & 0o222:
                return "is read-only. Make it writable, or move it away."
            if os.name == "nt":
                path.open("r+b").close()  # Fails while Excel has the file open.
        nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return f"cannot be written ({error.strerror}). Check its folder, and close any program that has it open."
    return None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield where to write a user's file: a scratch file that then replaces it, or the device or pipe itself.

    What lay there is kept as a copy, unless topicflow wrote it.
    """
    path = path.expanduser()
    if _is_device_or_pipe(path):
        with naming_failures(path):
            yield path
        return
    check_output(path)
    path = path.resolve()
    with atomic(path) as scratch:
        yield scratch
        checksum = file_checksum(scratch)
        known = outputs_in(path.parent).get(path.name, Output())
        if copy := keep_copy(path, {checksum, *known.checksums}):
            notify(f"{path} held what topicflow did not write there. That is kept as {copy.name}.")
        if checksum not in known.checksums or known.project != _project.get():
            _record(path, checksum)


def keep_copy(path: Path, unedited: Iterable[str | None]) -> Path | None:
    """Copy a file beside itself and return the copy, unless it is absent, empty or has an `unedited` checksum."""
    if path.is_symlink() or not path.is_file() or not path.stat().st_size:
        return None
    checksum = file_checksum(path)
    if checksum in unedited:
        return None
    day = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    copy = path.with_stem(f"{path.stem}.kept-{day:%Y%m%d}-{checksum[:_COPY_DIGITS]}")
    if copy.is_file() and file_checksum(copy) != checksum:
        keep_copy(copy, ())  # The user has gone on editing an earlier copy.
    with atomic(copy) as scratch:
        shutil.copy2(path, scratch)
    return copy


def _record(path: Path, checksum: str) -> None:
    """Add a line to the folder's ledger. Appending lets several commands write there at once."""
    ledger = path.with_name(LEDGER)
    if os.path.lexists(ledger) and (ledger.is_symlink() or not ledger.is_file()):
        return
    project = _project.get()
    source = str(project) if project else None
    if source:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            source = os.path.relpath(source, path.parent)
    # Another user's ledger may be closed to us, which only makes this file count as the user's.
    with suppress(PermissionError), ledger.open("a", encoding="utf-8") as file:
        file.write("\n" + json.dumps({"name": path.name, "sha256": checksum, "project": source}))


def _is_read_from(target: Path, source: Path) -> bool:
    """Return whether a file is the source, or is one that the user put in its folder or that its pattern matches."""
    if not target.is_file():
        return False
    output = outputs_in(target.parent).get(target.name)
    place = Path(os.path.realpath(source))
    if place == target:
        # A shell's `*` names an earlier digest or export along with the real input.
        return not (output and output.is_of_this_project and output.is_unedited(target))
    return output is None and (target.is_relative_to(place) or fnmatch(str(target), str(place)))


def _is_device_or_pipe(path: Path) -> bool:
    # Such a name stands for an open stream, even where that has been redirected to a file.
    if path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110 (Path.exists raises on a name that is too long)
