"""A project's versions: their manifests, the pointer to the current one, and the atomic switch to the next."""

import json
import os
import re
import shutil
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, NonNegativeInt

from topicflow.errors import DamageError, ProjectError
from topicflow.store.manifest import FORMAT, Manifest
from topicflow.store.migrate import is_unchanged, upgrade_manifest
from topicflow.store.paths import (
    POINTER,
    TOP_FILES,
    delete,
    is_shared_name,
    is_through_link,
    locate,
    manifest_name,
    names_in,
    set_aside_path,
)
from topicflow.support.files import atomic, file_checksum, fingerprint, flush, write_json
from topicflow.support.notices import notify
from topicflow.support.written import keep_copy, why_unwritable

if sys.platform != "win32":
    import fcntl

T = TypeVar("T")

# Seconds between tries. The pointer is held for an instant, or by a virus scanner for a moment.
_WAITS_FOR_POINTER = (0.01, 0.03, 0.1, 0.3, 1.0)

_VERSION_FOLDER = re.compile(r"versions/([0-9]{6,})")
_WAITING_FOLDER = re.compile(r"versions/\.top-([0-9]+)")


def _when_free(use_pointer: Callable[[], T]) -> T:
    """Read or replace the pointer. Windows refuses either while another process, such as `serve`, does the other."""
    for seconds in _WAITS_FOR_POINTER:
        try:
            return use_pointer()
        except PermissionError:
            time.sleep(seconds)
    return use_pointer()


class Pointer(BaseModel):
    """The contents of `topicflow.json`.

    Attributes:
        format: The project's format number.
        current: The current version, or None until a run has finished.
        topic_ids: How many topic ids have been given out, which must outlive a damaged manifest.
    """

    format: int = FORMAT
    current: NonNegativeInt | None
    topic_ids: NonNegativeInt = 0


def waiting_name(number: int, file: str) -> str:
    """Return where one of a version's top-level files waits until that version is current."""
    return f"versions/.top-{number}/{file}"


class Versions:
    """The versions of one project folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def pointer(self) -> Pointer:
        """Read the pointer, refusing a format that is too new."""
        path = locate(self.root, POINTER)
        try:
            stored = json.loads(_when_free(path.read_bytes))
            if stored["format"] > FORMAT:
                raise self._too_new(stored["format"])
            return Pointer.model_validate(stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise DamageError(self.root, POINTER) from None

    def current_number(self) -> int:
        """Return the newest published version, or 0. A pointer restored from a backup can name an older one."""
        locate(self.root, "versions")
        published = self.published()
        return max([self.pointer().current or 0, *published])

    def published(self) -> list[int]:
        """Return the versions that have been current and are still kept, oldest first, whole or not."""
        return [number for number in self._on_disk() if not self._is_unfinished(number)]

    def read(self, number: int) -> Manifest:
        """Read one version's manifest, and verify it."""
        name = manifest_name(number)
        try:
            stored = json.loads(locate(self.root, name).read_bytes())
            if stored["format"] > FORMAT:
                raise self._too_new(stored["format"])
            checksum = stored.pop("checksum", None)
            manifest = Manifest.model_validate(upgrade_manifest(stored))
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            raise DamageError(self.root, name) from None
        for file in sorted(manifest.files() | manifest.checksums.keys()):
            if not is_shared_name(file):
                raise DamageError(self.root, name, f"lists {file!r}, which is outside the project's own folders")
        if not is_unchanged(stored, checksum) or manifest.version != number:
            raise DamageError(self.root, name)
        return manifest

    def readable(self) -> list[Manifest]:
        """Return the manifests of the published versions, oldest first, leaving out damaged ones."""
        manifests = []
        for number in self.published():
            try:
                manifests.append(self.read(number))
            except DamageError:
                continue
        return manifests

    def write(self, manifest: Manifest) -> None:
        """Write a version's manifest, with a checksum of its own content."""
        stored = manifest.model_dump(mode="json")
        path = locate(self.root, manifest_name(manifest.version))
        write_json(path, stored | {"checksum": fingerprint(stored)})
        flush(path.parent.parent)

    def publish(self, manifest: Manifest, top_files: dict[str, str]) -> None:
        """Write the next version and make it current. The switch is the move of its waiting pointer to the top."""
        for name in TOP_FILES:
            if (self.root / name).is_dir():
                raise ProjectError(f"{self.root / name} is a folder, so nothing was published. Move it away.")
            if fault := why_unwritable(self.root / name):
                raise ProjectError(f"Nothing was published: {self.root / name} {fault}")
        manifest.notices.extend(self._keep_edited_files(TOP_FILES, manifest.version - 1))
        pointer = Pointer(current=manifest.version, topic_ids=len(manifest.topics))
        waiting_pointer = locate(self.root, waiting_name(manifest.version, POINTER))
        with atomic(waiting_pointer.parent) as scratch:
            scratch.mkdir()
            (scratch / POINTER).write_text(pointer.model_dump_json(indent=1), encoding="utf-8")
            for name in TOP_FILES:
                (scratch / name).write_text(top_files[name], encoding="utf-8", newline="")
            manifest.top_files = {name: file_checksum(scratch / name) for name in TOP_FILES}
        self.write(manifest)
        _when_free(lambda: waiting_pointer.replace(self.root / POINTER))
        flush(self.root)
        self._move_to_top(manifest.version)

    def recover(self) -> None:
        """Drop a version whose writer was killed before the switch, and finish one whose writer got past it."""
        for number in self._on_disk():
            if self._is_unfinished(number):
                delete(self.root, manifest_name(number))
        current = max(self.published(), default=0)
        for number in self._numbers(_WAITING_FOLDER):
            if number == current:
                waiting = [name for name in TOP_FILES if (self.root / waiting_name(number, name)).exists()]
                self._keep_edited_files(waiting, number - 1)
                self._move_to_top(number)
                continue
            for name in (*TOP_FILES, POINTER):
                delete(self.root, waiting_name(number, name))

    def hold(self, number: int, reader: object) -> None:
        """Keep a version from expiring for as long as `reader` exists, where the file system has locks."""
        try:
            descriptor = os.open(self.root / manifest_name(number), os.O_RDONLY)
        except OSError:
            return
        # On Windows, a file that is open cannot be deleted, which is hold enough.
        weakref.finalize(reader, os.close, descriptor)
        _try_lock(descriptor, exclusive=False)

    def is_held(self, number: int) -> bool:
        """Return whether a reader, in any process, holds a version."""
        try:
            with locate(self.root, manifest_name(number)).open("r+b") as file:
                return not _try_lock(file.fileno(), exclusive=True)
        except OSError:
            return False

    def _numbers(self, pattern: re.Pattern[str]) -> list[int]:
        matches = map(pattern.fullmatch, names_in(self.root, "versions"))
        return sorted(int(match[1]) for match in matches if match)

    def _on_disk(self) -> list[int]:
        """Return the numbered folders, except any that outlived its version because the user keeps files in it."""
        numbers = []
        for number in self._numbers(_VERSION_FOLDER):
            names = names_in(self.root, f"versions/{number:06}")
            if manifest_name(number) in names or not names:
                numbers.append(number)
        return numbers

    def _is_unfinished(self, number: int) -> bool:
        """Return whether a version's writer has yet to make the switch."""
        return (self.root / waiting_name(number, POINTER)).exists()

    def _keep_edited_files(self, names: Sequence[str], shown: int) -> list[str]:
        """Copy each of these top files, of version `shown`, that has been edited. Return the notices that say so."""
        checksums = {manifest.version: manifest.top_files for manifest in self.readable()}
        notices = []
        for name in names:
            path = self.root / name
            if checksums.get(shown):
                if copy := keep_copy(path, {top_files.get(name) for top_files in checksums.values()}):
                    notices.append(f"{self.root} had an edited {name}, which is kept there as {copy.name}.")
                    notify(notices[-1])
            elif path.is_file() and not path.is_symlink():
                # No manifest has its checksum. The file is likely ours, so it goes where erasing reaches.
                copy = shutil.copyfile(path, set_aside_path(self.root, name))
                notify(f"There is no checksum to show whether {name} was edited, so it is kept as {copy}.")
        return notices

    def _move_to_top(self, number: int) -> None:
        """Replace the files at the top of the project with those of one version, if they are still waiting."""
        for name in TOP_FILES:
            waiting = waiting_name(number, name)
            if is_through_link(self.root, waiting):
                continue
            try:
                (self.root / waiting).replace(self.root / name)
            except FileNotFoundError:
                pass
            except PermissionError:  # As on Windows, if Excel has opened the file since it was checked.
                raise ProjectError(
                    f"{self.root / name} is in use, so it does not show version {number}. "
                    "Close the program that has it open, and repeat the command."
                ) from None
            delete(self.root, waiting)

    def _too_new(self, stored_format: int) -> ProjectError:
        return ProjectError(
            f"{self.root} has project format {stored_format}, which is newer than this release reads ({FORMAT}). "
            "Upgrade topicflow."
        )


def _try_lock(descriptor: int, *, exclusive: bool) -> bool:
    """Lock an open file until it is closed. Return False only if another's lock stands in the way."""
    if sys.platform != "win32":
        mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except OSError as error:  # Some shared mounts have no locks at all.
            return not isinstance(error, BlockingIOError)
    return True
