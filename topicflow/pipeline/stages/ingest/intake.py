"""Reading input into a project's rows, file by file, with the log of how each file was read before."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.hashing import file_checksum, fingerprint
from topicflow.notices import notify
from topicflow.pipeline.given import Given
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.stages.ingest.file_log import NO_FILE, FileEntry, log_path
from topicflow.pipeline.stages.ingest.released import ReleasedEncodings
from topicflow.readers.compression import format_suffix
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.finding import InputFile, as_paths, is_standard_input
from topicflow.readers.layouts import Layout, LayoutMemory
from topicflow.readers.recordings import RECORDING_SUFFIXES, caption_files
from topicflow.readers.rejects import BadRow, Reject, refuse_or_skip
from topicflow.readers.sources import list_files, read_documents, read_file
from topicflow.store.manifest import forgotten_key

# A database's rows can change while its bytes do not, through its write-ahead log or a view.
_DATABASE_SUFFIXES = {".sqlite", ".sqlite3", ".db"}


class Intake:
    """One command's reading of its input. A file that has not changed is not read again, and so changes nothing.

    Args:
        rows: The project's rows, which the input is put into.
        rejects: The list in which skipped rows are being gathered.
        given: The user's own groups and vectors.
        log: The files that the project has read.
        roots: The paths that it has read them from.
        encodings: For a project of release 0.1, what finds the encodings that it read its files in.
    """

    def __init__(
        self,
        rows: RowSet,
        rejects: list[Reject],
        given: Given,
        log: Sequence[FileEntry] = (),
        roots: Sequence[Path] = (),
        encodings: ReleasedEncodings | None = None,
    ) -> None:
        self._rows = rows
        self._rejects = rejects
        self._given = given
        self._forgotten = rows.folder.forgotten()
        self._roots = roots
        self._roots_by_name = {path.name: path for path in roots}
        self._encodings = encodings
        self._earlier = {entry.path: entry for entry in log}
        self._latest: dict[str, FileEntry] = {}
        # The path of the last file to give each incoming row.
        self._givers: dict[str, str] = {}
        self._n_given = 0
        # The folders in which each layout has been met, oldest layout first.
        self._folders_of_layout: dict[Layout, set[Path]] = {}
        for entry in log:
            for layout in entry.layouts:
                self._folders_of_layout.setdefault(layout, set()).add(Path(entry.path).parent)

    def read_given(self, data: Any, settings: InputSettings) -> None:
        """Read the input that a command was given. It may not give one id to two rows, unless the settings allow."""
        paths = as_paths(data)
        if paths is None:
            memory = LayoutMemory(self._layouts_for(NO_FILE), from_python=True)
            documents = read_documents(data, settings, allow_empty=True, memory=memory)
            self._put(documents, NO_FILE, settings, refuse_conflicts=True)
            self._log_other_input(memory)
        else:
            for file in list_files(paths, settings, self._roots):
                self._take_file(file, settings, need_all_ids=True, refuse_conflicts=True)
        if n_repeats := self._n_given - len(self._rows.incoming):
            notify(
                f"{n_repeats} of {self._n_given} rows repeat an earlier row: the same id or, with no id, the same "
                "text and date in another file. Each counts once."
            )

    def read_recorded(self, paths: list[Path], settings: InputSettings, *, prune: bool) -> None:
        """Read a recorded source again. Its rows replace those of the sources that were read before it."""
        for file in list_files(paths, settings, self._roots):
            self._take_file(file, settings, need_all_ids=prune, refuse_conflicts=False)

    def log(self, *, prune: bool = False) -> list[FileEntry]:
        """Return the log with this reading in it. With `prune`, it has only this reading."""
        entries = self._latest if prune else self._earlier | self._latest
        log = []
        for entry in entries.values():
            own_ids = [row_id for row_id in entry.ids if self._givers.get(row_id, entry.path) == entry.path]
            has_all_ids = entry.has_all_ids and len(own_ids) == len(entry.ids)
            log.append(replace(entry, ids=own_ids, has_all_ids=has_all_ids))
        return log

    def _take_file(
        self, file: InputFile, settings: InputSettings, *, need_all_ids: bool, refuse_conflicts: bool
    ) -> None:
        """Keep the stored rows of a file that has not changed, and read any other."""
        if is_standard_input(file.path):
            memory = LayoutMemory(self._layouts_for(NO_FILE))
            self._put(read_file(file, settings, memory), NO_FILE, settings, refuse_conflicts=refuse_conflicts)
            self._log_other_input(memory)
            return

        path = log_path(file.path)
        state = _state_of(file, settings)
        entry = self._earlier.get(path)
        if entry and state and entry.state == state and self._can_keep(entry, need_all_ids, refuse_conflicts):
            self._keep(entry, file, settings)
        else:
            entry = replace(self._read(file, path, settings, refuse_conflicts), state=state)
        self._latest[path] = entry

    def _can_keep(self, entry: FileEntry, need_all_ids: bool, refuse_conflicts: bool) -> bool:
        """Return whether the log says all that this command needs to know of an unchanged file."""
        if self._given.has_vectors:
            return False
        if need_all_ids and not entry.has_all_ids:
            return False
        if refuse_conflicts and not self._rows.incoming.keys().isdisjoint(entry.ids):
            return False
        return all(row_id in self._rows.stored for row_id in entry.ids)

    def _keep(self, entry: FileEntry, file: InputFile, settings: InputSettings) -> None:
        """Take an unchanged file's rows, and those that it had skipped, from the log."""
        self._rows.keep(entry.ids)
        self._givers.update(dict.fromkeys(entry.ids, entry.path))
        self._n_given += len(entry.ids)
        for place, reason in entry.rejects:
            refuse_or_skip(BadRow(file.path, place, reason), settings)

    def _read(self, file: InputFile, path: str, settings: InputSettings, refuse_conflicts: bool) -> FileEntry:
        """Read a file as it, or its like, was read before, and return its entry for the log."""
        layouts = self._layouts_for(path)
        encoding = self._encodings.to_keep(file, settings, layouts) if self._encodings else None
        if encoding:
            notify(
                f"{file.path} is read as {encoding}, as it was before, so that its rows stay the same. If that is "
                "wrong, refresh this file with --set input.encoding=NAME --force; if it has no ids, `refresh --prune` "
                "then removes the misread rows."
            )
            settings = settings.model_copy(update={"encoding": encoding})
        memory = LayoutMemory(layouts)
        n_earlier_rejects = len(self._rejects)
        ids = self._put(read_file(file, settings, memory), path, settings, refuse_conflicts=refuse_conflicts)
        rejects = [(reject.place, reject.reason) for reject in self._rejects[n_earlier_rejects:]]

        found = list(dict.fromkeys(memory.found))
        if not ids and path in self._earlier:
            # One empty export says nothing about the next.
            found = self._earlier[path].layouts
        return FileEntry(path, found, encoding=encoding, rejects=rejects, ids=ids)

    def _put(
        self, documents: Iterable[Document], path: str, settings: InputSettings, *, refuse_conflicts: bool
    ) -> list[str]:
        """Put documents into the rows, and return their ids."""
        refuse_conflicts = refuse_conflicts and settings.repeated_ids == "error"
        if refuse_conflicts:
            documents = _without_name_clashes(documents, self._roots_by_name)
        ids = []
        for document in self._given.attach(documents):
            if self._forgotten and forgotten_key(document.id) in self._forgotten:
                notify(f"{document.source} still holds a document that was erased with --forget. It is left out.")
                continue
            is_conflict = self._rows.put(document)
            if is_conflict and refuse_conflicts and not document.id_is_derived:
                raise InputError(
                    f"{document.source}, {document.place}: id {document.id!r} is also in an earlier file, with other "
                    "content. Name a column of unique ids with --id, or let later rows replace earlier ones with "
                    "--set input.repeated_ids=last."
                )
            ids.append(document.id)
        self._givers.update(dict.fromkeys(ids, path))
        self._n_given += len(ids)
        return list(dict.fromkeys(ids))

    def _log_other_input(self, memory: LayoutMemory) -> None:
        """Add the layouts of input that is no file to those of all such input."""
        earlier = self._earlier.get(NO_FILE, FileEntry(NO_FILE))
        self._latest[NO_FILE] = FileEntry(NO_FILE, list(dict.fromkeys([*earlier.layouts, *memory.found])))

    def _layouts_for(self, path: str) -> list[Layout]:
        """Return the layouts that a file may have: its own, or else any of the project's, its folder's first."""
        entry = self._earlier.get(path)
        if path == NO_FILE or entry is None or not entry.layouts:
            folder = Path(path).parent
            return sorted(self._folders_of_layout, key=lambda layout: folder not in self._folders_of_layout[layout])
        if any(layout.date_order for layout in entry.layouts):
            return entry.layouts
        # Its own dates have never shown their order, so that of the files with the same columns holds.
        return [layout for layout in self._folders_of_layout if replace(layout, date_order=None) in entry.layouts]


def _state_of(file: InputFile, settings: InputSettings) -> str | None:
    """Return a hash of all that a file's rows depend on, or None if that cannot be known without reading it."""
    suffix = f".{settings.format}" if settings.format else format_suffix(file.path)
    if suffix in _DATABASE_SUFFIXES or not file.path.is_file():
        return None
    try:
        checksum = file_checksum(file.path)
        if suffix in RECORDING_SUFFIXES:
            checksum += "".join(map(file_checksum, caption_files(file.path)))
    except OSError:
        return None  # Reading it will report the cause.
    # Defaults are left out, so that a release with one more setting does not read every file again.
    return fingerprint(checksum, file.name, settings.model_dump(exclude_defaults=True))


def _without_name_clashes(documents: Iterable[Document], recorded_by_name: dict[str, Path]) -> Iterator[Document]:
    """Refuse a file that would pass for a new edition of another, since a whole file's id is its name."""
    for document in documents:
        source = Path(document.source)
        namesake = recorded_by_name.get(document.id) if source.name == document.id else None
        if namesake and namesake.is_file() and namesake.read_bytes() != source.read_bytes():
            raise InputError(
                f"{source}: its id, {document.id!r}, is already that of {namesake}. Rename the file, "
                "or let it replace the other with --set input.repeated_ids=last."
            )
        yield document
