"""The inventory of a project's shared files: their recorded checksums, and whether they still match them.

Checksums come from the manifests and from the *journal*, which lists files that topicflow wrote and that perhaps no
version uses. A file is entered as it is written, and again when its version expires. Only files in the journal are ever
deleted.
"""

import json
import re
from functools import cached_property
from pathlib import Path

from topicflow.store.manifest import Checksums, Manifest
from topicflow.store.migrate import can_be_read
from topicflow.store.paths import is_shared_name, is_through_link, locate, names_in
from topicflow.store.versions import Versions
from topicflow.support.files import file_checksum, fingerprint, naming_failures

# The journal's folder, as stored projects name it, and the name of an entry in it.
_JOURNAL = ".receipts"
_ENTRY_NAME = re.compile(rf"{re.escape(_JOURNAL)}/[0-9a-f]{{32}}\.json")


class Inventory:
    """The recorded checksum of each shared file. A file is hashed again only if it has been touched."""

    def __init__(self, versions: Versions) -> None:
        self.root = versions.root
        self._versions = versions
        self._hashed: dict[tuple[str, int, int], str] = {}
        self._readable: dict[tuple[str, int, int], bool] = {}

    @cached_property
    def checksums(self) -> Checksums:
        """Every file on record, with its checksum if that is on record too."""
        # The journal is read first, since a writer deletes an entry only after a manifest has listed its files.
        entries = read_journal(self.root)
        checksums = listed_by(self._versions.readable())
        for files in entries.values():
            _update(checksums, files)
        return checksums

    def reload(self) -> None:
        """Forget the cached checksums, since another process may have written more."""
        vars(self).pop("checksums", None)

    def files_of(self, name: str) -> list[str]:
        """Return the recorded files that a name stands for: itself or, for a folder, those in it."""
        if name in self.checksums:
            return [name]
        return [file for file in self.checksums if file.startswith(f"{name}/")]

    def fault(self, file: str) -> str | None:
        """Say what is wrong with a file, if anything. One that has no checksum is read through."""
        path = self.root / file
        if is_through_link(self.root, file):
            return "is reached through a link"
        if not path.is_file():
            return "is missing"
        expected = self.checksums.get(file)
        if expected is None:
            state = self._state(file)
            if state not in self._readable:
                self._readable[state] = can_be_read(path)
            return None if self._readable[state] else "is damaged"
        return None if self.checksum_now(file) == expected else "is damaged"

    def checksum_now(self, file: str) -> str:
        """Return the checksum of a file as it is on disk."""
        state = self._state(file)
        if state not in self._hashed:
            self._hashed[state] = file_checksum(self.root / file)
        return self._hashed[state]

    def _state(self, file: str) -> tuple[str, int, int]:
        status = (self.root / file).stat()
        return file, status.st_size, status.st_mtime_ns


def listed_by(manifests: list[Manifest]) -> Checksums:
    """Return every file that these versions list. A rebuilt file may differ, so the newest checksum holds."""
    listed: Checksums = {}
    for manifest in manifests:
        _update(listed, manifest.checksums)
    return listed


def checksums_of(path: Path, name: str) -> Checksums:
    """Return the checksum of a file, or of each file in a folder, under the names that they have below `name`."""
    if not path.is_dir():
        return {name: file_checksum(path)}
    files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
    return {f"{name}/{file.relative_to(path).as_posix()}": file_checksum(file) for file in files}


def write_journal_entry(root: Path, files: Checksums) -> None:
    """Write a journal entry. Each is a file of its own, so that a cluster's workers need no lock."""
    path = locate(root, f"{_JOURNAL}/{fingerprint(sorted(files), any(files.values()))}.json")
    path.parent.mkdir(exist_ok=True)
    with naming_failures(path):
        path.write_text(json.dumps(files), encoding="utf-8")


def read_journal(root: Path) -> dict[str, Checksums]:
    """Return the files in each journal entry, by the entry's name. One that a crash cut short lists none."""
    entries = {}
    for name in names_in(root, _JOURNAL):
        if _ENTRY_NAME.fullmatch(name) and not is_through_link(root, name):
            entries[name] = _files_in(root / name)
    return entries


def _update(checksums: Checksums, newer: Checksums) -> None:
    """Add newer records in place. One with no checksum does not displace one that has."""
    for name, checksum in newer.items():
        checksums[name] = checksum or checksums.get(name)


def _files_in(entry: Path) -> Checksums:
    try:
        files = json.loads(entry.read_bytes())
        return {name: checksum for name, checksum in files.items() if is_shared_name(name)}
    except (FileNotFoundError, ValueError, AttributeError):
        return {}
