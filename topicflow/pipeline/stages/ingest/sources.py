"""Remembering which files a project's rows came from, and how they were read."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from topicflow import approvals
from topicflow.approvals.references import Reference, of_sources
from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import as_paths, is_standard_input, matches
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source


def as_sources(data: Any, settings: InputSettings) -> list[Source]:
    """Return the record of an input, which is empty unless it came from files. Giving a path approves it."""
    paths = _absolute_paths(data)
    approvals.grant(Reference("source", path) for path in paths)
    return [Source(paths=paths, settings=settings.model_dump())] if paths else []


def settings_for(data: Any, current: Manifest) -> dict[str, Any]:
    """Return how to read an input: as before if these paths have been read, and otherwise as the first input was."""
    paths = set(_absolute_paths(data))
    for source in current.sources:
        if paths and paths <= set(source.paths):
            return source.settings
    return current.config["input"]


def joined_sources(earlier: list[Source], added: list[Source]) -> list[Source]:
    """Return all the sources. What was read last goes last, because there it wins when all are read again."""
    added_paths = {path for source in added for path in source.paths}
    return [*_without_paths(earlier, added_paths), *added]


def still_there(sources: list[Source], *, must_be_whole: bool) -> list[Source]:
    """Return the sources without the paths that are gone, unless all are or none may be."""
    paths = [path for source in sources for path in source.paths]
    if not paths:
        raise InputError("This project's rows did not come from files, so there are none to read again. Give INPUT.")
    gone = [path for path in paths if not matches(Path(path))]
    if gone == paths:
        raise InputError(f"{gone[0]}: this recorded source is gone. Restore it, or give the input.")
    if gone and must_be_whole:
        raise InputError(
            f"{gone[0]}: this recorded source is gone. Restore it, or give the input, or add --force to remove its "
            "rows."
        )
    if gone:
        notify(f"{len(gone)} recorded source(s) are gone, such as {gone[0]}.")
    return _without_paths(sources, gone)


def approved_sources(sources: list[Source], folder: ProjectFolder) -> list[Source]:
    """Return the sources that this user has given or approved, which alone may be looked into."""
    waiting = {reference.value for reference in approvals.waiting(of_sources(sources), folder.path)}
    return [source for source in sources if waiting.isdisjoint(source.paths)]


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
