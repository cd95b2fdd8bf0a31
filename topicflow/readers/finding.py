"""From paths, folders and globs to files, each with a name that does not depend on the working directory."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.decoding import format_suffix
from topicflow.readers.formats import SUFFIXES, refusal

# Marks a project folder, whose tables are results and not input.
_PROJECT_MARKER = "topicflow.json"
_PATTERN = re.compile(r"[*?\[]")


def is_standard_input(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdin")


def as_paths(data: Any) -> list[Path] | None:
    """The paths that `data` names, or None if it holds the documents themselves."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    if isinstance(data, list | tuple) and data and all(map(_names_a_file, data)):
        return [Path(item) for item in data]
    return None


def _names_a_file(item: Any) -> bool:
    """In a list, a string is a text unless it is plainly a path. "data" stays a text even beside such a folder."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if len(item) > 250 or re.search(r"[\n\0]", item):
        return False
    has_format = format_suffix(Path(item)) in set(SUFFIXES) - {""}
    if os.path.exists(item):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return has_format or os.sep in item.lstrip(os.sep)
    return has_format and " " not in item


def matches(path: Path) -> list[Path]:
    """The path itself if it exists, and otherwise what it matches as a glob."""
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    found = glob.glob(str(path), recursive=True)  # noqa: PTH207 (Path.glob refuses absolute patterns)
    return [Path(match) for match in sorted(found) if not Path(match).name.startswith("~$")]


def find_files(
    paths: Sequence[Path], roots: Sequence[Path] = (), *, any_suffix: bool = False
) -> list[tuple[Path, str]]:
    """Each readable file once. One that lies in a folder among `roots` is named as it was when that was read."""
    folders = [root.resolve() for root in roots if root.is_dir()]
    files: dict[Path, tuple[Path, str]] = {}
    for given in (path.expanduser() for path in paths):
        if is_standard_input(given):
            files[Path("-").absolute()] = given, "-"
            continue
        if not (found := matches(given)):
            raise InputError(
                f"{str(given)[:200]}: no such file or folder. Check the path; in Python, put texts in a list."
            )
        base = (
            given.parent if found == [given] else Path(*takewhile(lambda part: not _PATTERN.search(part), given.parts))
        )
        for path in found:
            if not (path.is_dir() or any_suffix or format_suffix(path) in SUFFIXES):
                raise InputError(f"{path}: {refusal(path)}")
            for file in _walk(path) if path.is_dir() else [path]:
                place = file.parent.resolve() / file.name
                name = Path(path.resolve().name, file.relative_to(path)) if path.is_dir() else path.relative_to(base)
                name = next((place.relative_to(f.parent) for f in folders if place.is_relative_to(f)), name)
                files.setdefault(place, (file, name.as_posix()))
    if len({name for _, name in files.values()}) == len(files):
        return list(files.values())
    common = os.path.commonpath(list(files))
    return [(file, place.relative_to(common).as_posix()) for place, (file, _) in files.items()]


def _walk(folder: Path) -> list[Path]:
    files: list[Path] = []
    passed_over: list[Path] = []

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name[0] != "." and not Path(parent, name, _PROJECT_MARKER).exists()]
        for name in names:
            if not name.startswith((".", "~$")):
                (files if format_suffix(Path(name)) in SUFFIXES else passed_over).append(Path(parent, name))
    if passed_over:
        examples = ", ".join(path.name for path in sorted(passed_over)[:3])
        notify(f"{folder}: passed over {len(passed_over)} file(s) in other formats, such as {examples}.")
    return sorted(files)
