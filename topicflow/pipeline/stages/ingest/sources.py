"""Remembering which files a project's rows came from, and how they were read."""

import glob
import os
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import as_paths, is_standard_input, matches
from topicflow.store.manifest import Manifest, Source


def as_sources(data: Any, settings: InputSettings) -> list[Source]:
    """Return the record of an input, which is empty unless it came from files."""
    paths = _absolute_paths(data)
    return [Source(paths=paths, settings=settings.model_dump())] if paths else []


def settings_for(data: Any, current: Manifest) -> dict[str, Any]:
    """Return how to read an input: as before if these paths have been read, and otherwise as the first input was."""
    paths = set(_absolute_paths(data))
    for source in current.sources:
        if paths and paths <= set(source.paths):
            return source.settings
    return current.config["input"]


def joined_sources(earlier: list[Source], added: list[Source]) -> list[Source]:
    """Return all the sources, each path with the settings that it was last read with."""
    added_paths = {path for source in added for path in source.paths}
    return [*_without_paths(earlier, added_paths), *added]


def still_there(sources: list[Source], *, prune: bool, force: bool) -> list[Source]:
    """Return the sources that stay recorded, or refuse because one has gone. With `force`, that one is forgotten.

    Files may come and go within a recorded folder or glob.
    """
    paths = [path for source in sources for path in source.paths]
    if not paths:
        raise InputError("This project's rows did not come from files, so there are none to read again. Give INPUT.")
    gone = [path for path in paths if not matches(Path(path)) and (prune or not _is_empty_glob(path))]
    watched = [path for path in paths if path not in gone and not Path(path).is_file()]
    missed = [path for path in gone if not any(_covers(other, path) for other in watched)]
    if missed and not force:
        others = f" (and {len(missed) - 1:,} more)" if len(missed) > 1 else ""
        raise InputError(
            f"{missed[0]}{others}: this recorded source is gone. Nothing was changed. Restore it, or add --force once "
            f"to forget it{' and remove' if prune else '; that keeps'} its rows. If you delete old files on purpose, "
            "refresh once with their folder, or a glob in quotes, as INPUT: files may then come and go there."
        )
    return _without_paths(sources, gone)


def _is_empty_glob(path: str) -> bool:
    """Tell whether a path that matches nothing is a glob in a folder that is still there."""
    if "*" not in path and "?" not in path:
        return False
    return next(folder for folder in Path(path).parents if not glob.has_magic(str(folder))).is_dir()


def _covers(watched: str, path: str) -> bool:
    """Tell whether a folder or a glob would find this path."""
    watched, path = os.path.realpath(watched), os.path.realpath(path)
    return Path(path).is_relative_to(watched) or fnmatch(path, watched.replace(f"**{os.sep}", "*"))


def _absolute_paths(data: Any) -> list[str]:
    """Return the files and folders that an input names."""
    paths = as_paths(data) or []
    return [str(path.expanduser().absolute()) for path in paths if not is_standard_input(path)]


def _without_paths(sources: list[Source], unwanted: Collection[str]) -> list[Source]:
    """Return the sources without these paths, and without any source that has no other."""
    remaining = []
    for source in sources:
        paths = [path for path in source.paths if path not in unwanted]
        if paths:
            remaining.append(source.model_copy(update={"paths": paths}))
    return remaining
