"""The ingest stage: reading input into a project's rows, and recording its sources. It imports nothing heavy."""

import glob
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from topicflow.config import Config
from topicflow.errors import DamageError, InputError
from topicflow.pipeline.corpus import Corpus, RowChanges
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.stages.ingest.batches import Spread, read_on_workers
from topicflow.pipeline.stages.ingest.file_log import NO_FILE, FileLog, read_file_log
from topicflow.pipeline.stages.ingest.guards import check_pruning, check_replacing, check_rewriting, needed_columns
from topicflow.pipeline.stages.ingest.reader import History, InputReader
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import as_paths, is_standard_input, matches
from topicflow.readers.object_store import NothingListed
from topicflow.readers.rejects import collect_rejects
from topicflow.readers.sources import no_documents_error
from topicflow.store import approvals
from topicflow.store.approvals import of_input
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source
from topicflow.support.addresses import Address, as_path, is_database
from topicflow.support.notices import notify
from topicflow.support.progress import Progress


def ingest(
    data: Any,
    folder: ProjectFolder,
    settings: InputSettings,
    progress: Progress,
    supplied: UserInputs | None = None,
    previous: Manifest | None = None,
    *,
    force: bool = False,
    codebook: str | None = None,
    spread: Spread | None = None,
) -> Corpus:
    """Read the input as a new corpus.

    Args:
        data: The input.
        folder: The project.
        settings: How to read the input.
        progress: Where to show that it is being read.
        supplied: The user's own groups and vectors.
        previous: The version whose rows the input replaces.
        force: Whether to go on even if that throws most of them away, or if ids look reused.
        codebook: The path of a codebook, which is no input.
        spread: A cluster's way to call a function on many items, which can share a new project's reading.
    """
    supplied = supplied or UserInputs()
    rows = RowSet(folder)
    history = replace(_history_for_run(folder, previous), codebook=codebook)
    with progress.stage("Reading"), collect_rejects() as rejects:
        paths = as_paths(data)
        if spread and paths and not previous and not supplied.has_vectors:
            files = history.list_files(paths, settings)
            corpus = read_on_workers(files, folder, settings, supplied.group_key, spread, force)
            if corpus and corpus.shards:
                return replace(corpus, sources=as_sources(data, settings), rejects=rejects)
            rejects.clear()
        reader = InputReader(rows, rejects, supplied, history, force=force)
        reader.read_given(data, settings)
        if not rows.incoming:
            raise no_documents_error(paths)
        supplied.check_count()
    log = reader.log()
    if previous and not force:
        check_replacing(history.rows, rows, _read_otherwise(history, previous, rows, log, settings))
    changes = RowChanges(added=len(rows.incoming))
    return Corpus(folder, rows.shards(), as_sources(data, settings), changes, rejects, log.as_table())


def ingest_more(
    data: Any,
    folder: ProjectFolder,
    current: Manifest,
    config: Config,
    input_options: dict[str, Any],
    supplied: UserInputs,
    *,
    prune: bool,
    force: bool,
) -> Corpus:
    """Read the input into a version's rows, adding new ids and replacing changed ones.

    Args:
        data: The input, or None to read the recorded sources again.
        folder: The project.
        current: The version to add to.
        config: The project's settings from now on.
        input_options: The input settings of this call, which win over the recorded ones.
        supplied: The user's own groups and vectors.
        prune: Whether to remove the rows that the input lacks.
        force: Whether to go on even if the input looks like a failed export.
    """
    rows = RowSet(folder, current.shards)
    with collect_rejects() as rejects:
        reader = InputReader(rows, rejects, supplied, _history_for_refresh(rows, current, config), force=force)
        if data is None:
            sources = [
                Source(paths=source.paths, settings=source.settings | input_options) for source in current.sources
            ]
            sources = _still_there(sources, prune=prune, force=force)
            for source in sources:
                _read_recorded(reader, source, config.embed.device, prune=prune, force=force)
            approvals.grant(approvals.of_tables(sources), folder.path)
        else:
            settings = InputSettings(**settings_for(data, current) | input_options).with_device(config.embed.device)
            approvals.require(of_input(settings.model_dump()), folder.path)
            given = as_sources(data, settings)
            if input_options.get("table"):
                approvals.grant(approvals.of_tables(given), folder.path)
            approvals.require(approvals.of_tables(given), folder.path)
            reader.read_given(data, settings, prune=prune)
            sources = _joined_sources([] if prune else current.sources, given)
    supplied.check_count()
    changes = _row_changes(rows, prune)
    if changes.updated and not force:
        check_rewriting(rows)
    if changes.removed and not force:
        check_pruning(rows, changes.removed, rejects)
    return Corpus(folder, rows.shards(prune=prune), sources, changes, rejects, reader.log(prune=prune).as_table())


def _read_recorded(reader: InputReader, source: Source, device: str, *, prune: bool, force: bool) -> None:
    """Read a source again. Objects may come and go under a prefix, but an empty listing is no reason to prune."""
    paths = [path for path in map(as_path, source.paths) if matches(path)]
    while True:
        try:
            reader.read_paths(paths, InputSettings(**source.settings).with_device(device), prune=prune)
            return
        except NothingListed as error:
            if prune and not force:
                raise InputError(
                    f"{error} Nothing was changed. To have --prune remove its rows, add --force."
                ) from None
            notify(str(error))
            paths = [path for path in paths if path is not error.address]


def _history_for_run(folder: ProjectFolder, previous: Manifest | None) -> History:
    """Return what a run needs of the version that it replaces. Damage does not stop it, since it can be the cure."""
    history = History(RowSet(folder))
    if previous:
        with suppress(DamageError):
            history = History(RowSet(folder, previous.shards))
            history = replace(history, log=read_file_log(folder, previous))
    return history


def _history_for_refresh(rows: RowSet, current: Manifest, config: Config) -> History:
    """Prepare to read as the project has read before."""
    log = read_file_log(rows.folder, current)
    return History(rows, log, current.source_paths, needed_columns(config, rows), config.model.codebook)


def _read_otherwise(
    history: History, previous: Manifest, rows: RowSet, log: FileLog, settings: InputSettings
) -> set[str]:
    """Return the ids of the stored rows that a run has read again with other settings, such as another text column."""
    if settings == InputSettings(**previous.config["input"]).with_device(settings.device):
        return set()
    read_now = {entry.checksum for entry in log.files if entry.ids and entry.checksum}
    paths_now = {entry.path for entry in log.files if entry.ids and entry.path != NO_FILE}
    same_files = [entry for entry in history.log.files if entry.checksum in read_now or entry.path in paths_now]
    same_ids = rows.incoming.keys() if settings.text != previous.config["input"]["text"] else ()
    return {*same_ids, *(row_id for entry in same_files for row_id in entry.ids)}


def _row_changes(rows: RowSet, prune: bool) -> RowChanges:
    """Count the rows that the input adds, replaces and, if it is to prune, removes."""
    new_ids = rows.incoming.keys() - rows.stored.keys()
    known_ids = rows.incoming.keys() & rows.stored.keys()
    updated_ids = [row_id for row_id in known_ids if rows.incoming[row_id] != rows.stored[row_id]]
    n_removed = len(rows.stored) - len(known_ids) if prune else 0
    return RowChanges(len(new_ids), len(updated_ids), n_removed, frozenset(new_ids))


def as_sources(data: Any, settings: InputSettings) -> list[Source]:
    """Return the record of an input, which is empty unless it came from files."""
    for path in as_paths(data) or []:
        if isinstance(path, Address) and path.secrets:
            notify(
                f"{path} is recorded without its credentials. To refresh from it, have them in the environment or in "
                "their usual file, or give the whole address again."
            )
    paths = _absolute_paths(data)
    return [Source(paths=paths, settings=settings.model_dump())] if paths else []


def settings_for(data: Any, current: Manifest) -> dict[str, Any]:
    """Return how to read an input: as before if these paths have been read, and otherwise as the first input was."""
    paths = set(_absolute_paths(data))
    for source in current.sources:
        if paths and paths <= set(source.paths):
            return source.settings
    return current.config["input"]


def _joined_sources(earlier: list[Source], added: list[Source]) -> list[Source]:
    """Return all the sources, each path with the settings that it was last read with.

    Each table of a database is a source of its own.
    """
    joined = []
    for source in earlier:
        replaced = [
            path
            for new in added
            for path in new.paths
            if not is_database(as_path(path)) or new.settings.get("table") == source.settings.get("table")
        ]
        joined += _without_paths([source], set(replaced))
    return [*joined, *added]


def _still_there(sources: list[Source], *, prune: bool, force: bool) -> list[Source]:
    """Return the sources that stay recorded, or refuse because one has gone. With `force`, that one is forgotten.

    Files may come and go within a recorded folder or glob.
    """
    paths = [path for source in sources for path in source.paths]
    if not paths:
        raise InputError("This project's rows did not come from files, so there are none to read again. Give INPUT.")
    gone = [path for path in paths if not matches(as_path(path)) and (prune or not _is_empty_glob(path))]
    watched = [path for path in paths if path not in gone and not Path(path).is_file()]
    missed = [path for path in gone if not any(_covers(other, path) for other in watched)]
    if missed and not force:
        others = f" (and {len(missed) - 1:,} more)" if len(missed) > 1 else ""
        raise InputError(
            f"{missed[0]}{others}: this recorded source is gone. Nothing was changed. Restore it, or add --force once "
            f"to forget it{' and remove' if prune else '; that keeps'} its rows. If it has moved, first refresh with "
            "its new path as INPUT. If you delete old files on purpose, refresh once with their folder, or a glob in "
            "quotes, as INPUT: files may then come and go there."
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
