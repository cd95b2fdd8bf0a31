"""Garbage collection of a project folder. Only what topicflow wrote is touched, and never through a link."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from topicflow.errors import DamageError
from topicflow.store.inventory import listed_by, read_journal, write_journal_entry
from topicflow.store.paths import (
    POINTER,
    SET_ASIDE,
    SHARED_FOLDERS,
    TOP_FILES,
    delete,
    delete_empty_parents,
    is_through_link,
    manifest_name,
    names_in,
    set_aside_path,
)
from topicflow.store.versions import Versions
from topicflow.support.files import is_scratch, remove

# The names that topicflow gives: to shared files, to manifests, and to the folders of what is set aside.
_HASHED_NAME = re.compile(
    r"(shards/[a-z-]+/|tables/[a-z-]+-|models/[a-z-]+-)[0-9a-f]{32}(~[0-9a-f]+)?\.(parquet|arrow|safetensors)"
    r"|models/[0-9a-f]{32}(~[0-9a-f]+)?/(model\.json|arrays\.safetensors)"
)
_MANIFEST = re.compile(r"versions/[0-9]+/manifest\.json")
_DATED_FOLDER = re.compile(rf"{SET_ASIDE}/[0-9]{{8}}-[0-9]{{6}}")


def clear_scratch(root: Path) -> None:
    """Delete the half-written files of a killed writer."""
    folders = ["", "versions", *SHARED_FOLDERS, *names_in(root, "shards"), *names_in(root, "versions")]
    for folder in folders:
        for name in names_in(root, folder):
            if is_scratch(root / name):
                remove(root / name)


def expire(versions: Versions, number: int) -> None:
    """Delete a version, unless it is being read. Its files go in the journal, for `sweep` to consider."""
    if versions.is_held(number):
        return
    # Which files a damaged manifest listed is not known, so they stay.
    with suppress(DamageError):
        write_journal_entry(versions.root, dict.fromkeys(versions.read(number).checksums))
    delete(versions.root, manifest_name(number))


def sweep(versions: Versions) -> None:
    """Delete the files in the journal that no version uses, and the entries that have served their purpose."""
    journal = read_journal(versions.root)
    if not journal:
        return
    used = listed_by(versions.readable())
    for entry, files in journal.items():
        is_needed = False
        for name, checksum in files.items():
            if name not in used:
                is_needed |= not delete(versions.root, name)
            elif checksum and checksum != used[name]:
                # The file was made again, and no version has its new checksum yet.
                is_needed = True
        if not is_needed:
            delete(versions.root, entry)


def set_aside(root: Path, name: str, *, copy: bool = False) -> None:
    """Move or copy a file, if it is there, to a dated folder in which nothing is read."""
    path = root / name
    if is_through_link(root, name):
        return
    if path.is_file():
        kept = set_aside_path(root, name)
        if copy:
            shutil.copyfile(path, kept)
        else:
            path.replace(kept)
    delete_empty_parents(root, name)


def delete_set_aside(root: Path) -> bool:
    """Delete the files that repairs have set aside, and return whether there were any."""
    names = []
    for dated in filter(_DATED_FOLDER.fullmatch, names_in(root, SET_ASIDE)):
        for name in _files_below(root, dated):
            original = name.removeprefix(f"{dated}/")
            if original in (POINTER, *TOP_FILES) or _HASHED_NAME.fullmatch(original) or _MANIFEST.fullmatch(original):
                names.append(name)
    for name in names:
        delete(root, name)
    return bool(names)


def named_like_ours(root: Path) -> list[str]:
    """Return the shared files whose names are topicflow's hashes, whether or not any manifest lists them."""
    return [name for folder in SHARED_FOLDERS for name in _files_below(root, folder) if _HASHED_NAME.fullmatch(name)]


def _files_below(root: Path, folder: str) -> Iterator[str]:
    for name in names_in(root, folder):
        if (root / name).is_dir():
            yield from _files_below(root, name)
        else:
            yield name
