"""The paths in a project folder, and how to reach or delete them without following a link out of it."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from topicflow.errors import ProjectError
from topicflow.support.files import fingerprint

# The file that holds the format number and the current version's.
POINTER = "topicflow.json"

LOCK = ".lock"

# The current version's files that lie at the top, where people look.
TOP_FILES = ("report.html", "topics.csv")

# The folders of the files that versions share.
SHARED_FOLDERS = ("shards", "models", "tables")

# Where a repair keeps what it takes out of use.
SET_ASIDE = "set-aside"

# No part starts with a dot, and none holds a backslash or a colon, so on no system can a name lead elsewhere.
_SHARED_NAME = re.compile(rf"({'|'.join(SHARED_FOLDERS)})(/\w[\w.~-]*)+")

# When documents are erased from a file, its name gains an edition: `HASH~EDITION.parquet`.
_EDITION = re.compile(r"~[0-9a-f]+")

# A file has few editions, so a short hash tells them apart.
_EDITION_DIGITS = 12


def manifest_name(number: int) -> str:
    """Return the name of a version's manifest in the project."""
    return f"versions/{number:06}/manifest.json"


def edition_of(name: str) -> str:
    """Return the edition in a shared file's name, which is empty if nothing has been erased from it."""
    match = _EDITION.search(name)
    return match[0] if match else ""


def next_edition(edition: str, erased: object) -> str:
    """Return the edition that a file has once something more is erased from it."""
    return f"~{fingerprint(edition, erased)[:_EDITION_DIGITS]}"


def with_edition(name: str, edition: str) -> str:
    """Return a shared file's name with this edition in place of any that it had."""
    path = PurePosixPath(_EDITION.sub("", name))
    return str(path.with_stem(f"{path.stem}{edition}"))


def is_shared_name(name: str) -> bool:
    """Return whether a manifest may list this name."""
    return bool(_SHARED_NAME.fullmatch(name))


def is_through_link(root: Path, name: str) -> bool:
    """Return whether any part of a name is a link. The project folder itself may be one."""
    return Path(os.path.realpath(root / name)) != Path(os.path.realpath(root)) / name


def locate(root: Path, name: str) -> Path:
    """Return the path of a name in the project, refusing one that a link leads elsewhere."""
    if is_through_link(root, name):
        raise ProjectError(
            f"{root / name} is reached through a link, and topicflow follows none inside a project. Put the real "
            "file or folder in the link's place. To use another disk, move the whole project and link to that."
        )
    return root / name


def set_aside_path(root: Path, name: str) -> Path:
    """Return where to keep a file that is taken out of use, having made its dated folder."""
    kept = locate(root, f"{SET_ASIDE}/{datetime.now(UTC):%Y%m%d-%H%M%S}/{name}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    return kept


def names_in(root: Path, folder: str) -> list[str]:
    """Return the names of what a folder of the project holds, sorted. A missing or linked folder holds nothing."""
    if is_through_link(root, folder) or not (root / folder).is_dir():
        return []
    return sorted(path.relative_to(root).as_posix() for path in (root / folder).iterdir())


def delete(root: Path, name: str) -> bool:
    """Delete one file, and any folders that this leaves empty. Return False if it has to wait."""
    if is_through_link(root, name) or (root / name).is_dir():
        return True  # What lies there is not the file that was listed.
    try:
        (root / name).unlink(missing_ok=True)
    except PermissionError:  # As on Windows, while any process has the file open or mapped.
        return False
    delete_empty_parents(root, name)
    return True


def delete_empty_parents(root: Path, name: str) -> None:
    """Delete the folders between a name and the project's top, as far as they are empty."""
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (root / parent).rmdir()
