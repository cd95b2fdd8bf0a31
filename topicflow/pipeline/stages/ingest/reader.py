"""`InputReader`: reading input into a project's rows, file by file, with the file log as its memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.pipeline.rows import Place, RowSet, as_row
from topicflow.pipeline.stages.ingest.file_log import NO_FILE, FileEntry, FileLog, FileTimes, look_at
from topicflow.pipeline.stages.ingest.guards import (
    ROWS_TO_JUDGE,
    Rewrite,
    check_categories,
    check_reuse,
    check_undated,
    is_failed_column,
)
from topicflow.pipeline.stages.ingest.twins import Twins
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.readers.columns import column_key
from topicflow.readers.database import find_changes, read_database
from topicflow.readers.document import WHOLE_FILE, Document, InputSettings
from topicflow.readers.finding import InputFile, as_paths, is_standard_input
from topicflow.readers.layouts import Layout, LayoutMemory
from topicflow.readers.object_store import StoredFile
from topicflow.readers.records import digest_of, documents_from_records, looks_derived
from topicflow.readers.rejects import BadRow, Reject, refuse_or_skip
from topicflow.readers.sources import list_files, read_documents, read_file
from topicflow.readers.waves import Wave, Waves
from topicflow.store.manifest import forgotten_key
from topicflow.support.addresses import Address
from topicflow.support.notices import notify

# Files are read in batches of about this size. On a cluster each is one task, which then takes some tens of seconds.
BATCH_BYTES = 16_000_000


@dataclass(frozen=True)
class History:
    """What a project has read before.

    Attributes:
        rows: Its rows.
        log: The files that gave them.
        roots: The paths that it has read files from.
        needed_columns: The setting that depends on each of some metadata columns.
        codebook: The path of its codebook, which may lie in a folder of input, and holds no documents.
    """

    rows: RowSet
    log: FileLog = field(default_factory=FileLog)
    roots: Sequence[Path] = ()
    needed_columns: Mapping[str, str] = field(default_factory=dict)
    codebook: str | None = None

    def list_files(self, paths: list[Path], settings: InputSettings) -> list[InputFile]:
        """Return the files that some paths stand for, named as before, and without the codebook."""
        files = list_files(paths, settings, self.roots)
        if self.codebook:
            return [file for file in files if file.path.resolve() != Path(self.codebook).resolve()]
        return files


@dataclass
class _Findings:
    """What the rows of one file have shown.

    Attributes:
        source: What its documents call it.
        ids: Their ids.
        columns: The names of their metadata.
        has_texts: Whether any has a text.
        has_dates: Whether any has a date.
        n_known: How many have an id that the user gave to a row of other input.
        n_rewritten: How many of those have another text there.
        rewritten: The first of those: the id, the other row and this file's text.
        n_outdated: How many rows were left out, since newer input has another version of them.
    """

    source: str = ""
    ids: list[str] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    has_texts: bool = False
    has_dates: bool = False
    n_known: int = 0
    n_rewritten: int = 0
    rewritten: list[tuple[str, Place, str]] = field(default_factory=list)
    n_outdated: int = 0


class InputReader:
    """One command's reading of its input. Of a row's versions the newest wins, in whatever order they are read.

    A file that has not changed is not read again, and so changes nothing.

    Args:
        rows: What the input is put into. A `run` starts with none, and a refresh with those of the `history`.
        rejects: The list in which skipped rows are being gathered.
        supplied: The user's own groups and vectors.
        history: What the project has read before.
        force: Whether to accept ids that look reused, and the loss of a needed column.
    """

    def __init__(
        self, rows: RowSet, rejects: list[Reject], supplied: UserInputs, history: History, *, force: bool
    ) -> None:
        self._rows = rows
        self._rejects = rejects
        self._supplied = supplied
        self._history = history
        self._force = force
        # Not a method: the waves keep it, and that cycle would hold every id in memory for the rest of the run.
        self._is_erased = partial(_is_forgotten, rows.folder.forgotten())
        self._roots_by_name = {path.name: path for path in history.roots}
        self._times = FileTimes(history.log.files)
        self._waves = Waves(_waves_of(history), history.rows.stored_texts, self._is_erased)
        self._twins = Twins(rows.stored)
        self._known_checksums = {entry.checksum for entry in history.log.files if entry.checksum}
        self._known_states = {entry.state for entry in history.log.files if entry.state}
        self._aliases = history.log.aliases
        self._n_read = 0
        self._key_of = cache(column_key)

        # The log's entries, and after them one for each file of this reading.
        self._entries = history.log.files.copy() if rows is history.rows else list(map(_as_past, history.log.files))
        self._n_logged = len(self._entries)
        self._earlier = {entry.path: entry for entry in self._entries}
        # By row id, the position of the entry that gave its newest version.
        self._entry_of_row: dict[str, int] = {}
        if rows is history.rows:
            self._entry_of_row = {row_id: number for number, entry in enumerate(self._entries) for row_id in entry.ids}
        # The folders in which each layout has been met, oldest layout first.
        self._folders_of_layout: dict[Layout, set[Path]] = {}
        for entry in self._earlier.values():
            for layout in entry.layouts:
                self._folders_of_layout.setdefault(layout, set()).add(Path(entry.path).parent)

    def read_given(self, data: Any, settings: InputSettings, *, prune: bool = False) -> None:
        """Read the input that a command was given."""
        paths = as_paths(data)
        if paths is None:
            memory = LayoutMemory(self._layouts_for(NO_FILE), from_python=True)
            self._read_other(read_documents(data, settings, allow_empty=True, memory=memory), memory, settings)
        else:
            self.read_paths(paths, settings, prune=prune)
        self.report_repeats()

    def report_repeats(self) -> None:
        """Say how many of the rows that were read are in the input more than once."""
        if n_repeats := self._n_read - len(self._rows.incoming):
            notify(f"{n_repeats} of {self._n_read} rows are also elsewhere in the input. Each counts once.")

    def read_paths(self, paths: list[Path], settings: InputSettings, *, prune: bool) -> None:
        """Read the files that some paths stand for."""
        self.read_files(self._history.list_files(paths, settings), settings, prune=prune)

    def read_files(self, files: list[InputFile], settings: InputSettings, *, prune: bool) -> None:
        """Keep the stored rows of each file that has not changed, and read the others."""
        seen = [look_at(file, settings) for file in files if not is_standard_input(file.path)]
        entries = iter(self._times.dated(seen))
        # A run's shards end where its batches do, so that they are the same on a cluster and off it.
        batch_ends = set() if self._rows.stored else {batch[-1].path for batch in batches_of(files)}
        for file in files:
            if is_standard_input(file.path):
                memory = LayoutMemory(self._layouts_for(NO_FILE))
                self._read_other(read_file(file, settings, memory), memory, settings)
            elif isinstance(file.path, Address) and file.path.is_database:
                self._read_database(next(entries), file.path, settings, prune=prune)
            elif self._can_keep(entry := next(entries), prune):
                self._keep(entry, file, settings)
            else:
                self._read(entry, file, settings)
            if file.path in batch_ends:
                self._rows.end_shards()

    def log(self, *, prune: bool = False) -> FileLog:
        """Return the log with this reading in it. With `prune`, the rows that it did not give are gone."""
        live_ids = self._rows.incoming if prune else self._rows.stored | self._rows.incoming
        latest = {entry.path: number for number, entry in enumerate(self._entries)}
        latest_with_bytes = {(entry.path, entry.checksum): number for number, entry in enumerate(self._entries)}
        files = []
        for number, entry in enumerate(self._entries):
            own_ids = [
                row_id for row_id in entry.ids if self._entry_of_row.get(row_id) == number and row_id in live_ids
            ]
            if latest[entry.path] == number and (number >= self._n_logged or not prune):
                has_all_ids = entry.has_all_ids and len(own_ids) == len(entry.ids)
                files.append(replace(entry, ids=own_ids, has_all_ids=has_all_ids))
            elif own_ids or (entry.checksum and latest_with_bytes[entry.path, entry.checksum] == number):
                files.append(replace(_as_past(entry), ids=own_ids))
        return FileLog(files, self._waves.of_rows(live_ids), self._aliases)

    def _can_keep(self, entry: FileEntry, prune: bool) -> bool:
        """Return whether a file is unchanged, and the log says all that this command needs to know of it."""
        earlier = self._earlier.get(entry.path)
        if not (earlier and entry.state and entry.state == earlier.state) or self._supplied.has_vectors:
            return False
        return (earlier.has_all_ids or not prune) and all(row_id in self._rows.stored for row_id in earlier.ids)

    def _keep(self, entry: FileEntry, file: InputFile, settings: InputSettings) -> None:
        """Take an unchanged file's rows, and those that it had skipped, from the log."""
        entry = replace(self._earlier[entry.path], checksum=entry.checksum, modified=entry.modified)
        self._rows.keep(entry.ids)
        still_its_own = [row_id for row_id in entry.ids if self._entry_of_row[row_id] < self._n_logged]
        self._entry_of_row.update(dict.fromkeys(still_its_own, len(self._entries)))
        self._entries.append(entry)
        self._n_read += len(entry.ids)
        for place, reason in entry.rejects:
            refuse_or_skip(BadRow(file.path, place, reason), settings)

    def _read(self, entry: FileEntry, file: InputFile, settings: InputSettings) -> None:
        """Read a file as it, or its like, was read before."""
        memory = LayoutMemory(self._layouts_for(entry.path))
        n_earlier_rejects = len(self._rejects)
        documents: Iterator[Document] = map(self._with_stored_id, read_file(file, settings, memory))
        documents = self._waves.identify(self._twins.identify(documents))
        if settings.repeated_ids == "error" and entry.path not in self._earlier:
            documents = _without_name_clashes(documents, self._roots_by_name)
        entry = self._take(documents, entry, memory, settings)
        rejects = [(reject.place, reject.reason) for reject in self._rejects[n_earlier_rejects:]]
        if not entry.ids and (earlier := self._earlier.get(entry.path)):
            # One empty export says nothing about the next.
            entry = replace(entry, layouts=earlier.layouts, columns=earlier.columns)
        self._entries[-1] = replace(entry, rejects=rejects)

    def _read_database(self, entry: FileEntry, address: Address, settings: InputSettings, *, prune: bool) -> None:
        """Read the rows of a table or query that may have changed, and keep the others."""
        earlier = self._earlier.get(entry.path, FileEntry(entry.path))
        changes = find_changes(
            address, settings, earlier.stamps, () if self._supplied.has_vectors else self._rows.stored
        )
        self._rows.keep(changes.unchanged)
        memory = LayoutMemory(self._layouts_for(entry.path))
        records = read_database(address, settings, changes.changed)
        documents = map(self._with_stored_id, documents_from_records(str(address), records, settings, memory))
        identified = self._waves.identify(self._twins.identify(documents))
        entry = self._take(identified, entry, memory, settings, n_kept=len(changes.unchanged))
        if not entry.ids:
            if prune and earlier.ids and not changes.unchanged and not self._force:
                raise InputError(
                    f"{address}: no rows came, so --prune would remove all that it has given. Nothing was changed. "
                    "Check the table and the permissions, or add --force."
                )
            entry = replace(entry, layouts=earlier.layouts, columns=earlier.columns)
        still_its_own = set(earlier.ids).intersection(changes.unchanged)
        self._entry_of_row.update(dict.fromkeys(still_its_own, len(self._entries) - 1))
        self._n_read += len(changes.unchanged)
        self._entries[-1] = replace(entry, ids=[*changes.unchanged, *entry.ids], stamps=changes.stamps)

    def _with_stored_id(self, document: Document) -> Document:
        digest = digest_of(document.id)
        if document.id_is_derived and digest in self._aliases:
            return replace(document, id=document.id.replace(digest, self._aliases[digest]))
        return document

    def _read_other(self, documents: Iterable[Document], memory: LayoutMemory, settings: InputSettings) -> None:
        """Read input that is no file. Its entry has the layouts of all such input."""
        entry = FileEntry(NO_FILE, modified=self._times.after_all())
        entry = self._take(self._waves.identify(self._twins.identify(documents)), entry, memory, settings)
        earlier = self._earlier.get(NO_FILE, FileEntry(NO_FILE))
        columns = earlier.columns if entry.columns is None else entry.columns
        layouts = list(dict.fromkeys([*earlier.layouts, *entry.layouts]))
        self._entries[-1] = replace(entry, layouts=layouts, columns=columns)

    def _take(
        self,
        documents: Iterable[Document],
        entry: FileEntry,
        memory: LayoutMemory,
        settings: InputSettings,
        n_kept: int = 0,
    ) -> FileEntry:
        """Put one file's documents into the rows, check what they show, and return its completed entry.

        `n_kept` more of its rows are unchanged, and were not read.
        """
        self._entries.append(entry)
        found = _Findings(n_known=n_kept)
        for document in self._supplied.attach(documents):
            if self._is_erased(document.id):
                notify(f"{document.source} still holds a document that was erased with --forget. It is left out.")
            else:
                self._put(self._with_known_spellings(document) if memory.found else document, found, settings)
        self._n_read += len(found.ids)

        columns = sorted(set(map(column_key, found.columns))) if memory.found and found.ids else None
        entry = replace(
            entry, layouts=list(dict.fromkeys(memory.found)), ids=list(dict.fromkeys(found.ids)), columns=columns
        )
        if found.ids and entry.state not in self._known_states:
            self._check_dates(found, memory)
            if not self._force:
                self._check_texts(found, memory)
                self._check_columns(found, entry)
                self._check_ids(found)
                if memory.expected_date:
                    check_undated(found.source, entry.ids, self._rows)
        if found.n_outdated and self._rows.stored and entry.checksum not in self._known_checksums:
            notify(f"{found.source}: {found.n_outdated:,} row(s) are left out, as newer input has other versions.")
        return entry

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The project's name for each metadata column, by its key. Its oldest and newest rows give the first."""
        stored = self._rows.stored
        ends = self._rows.stored_texts([next(iter(stored)), next(reversed(stored))] if stored else [])
        return {column_key(name): name for document in ends for name in document.meta}

    def _with_known_spellings(self, document: Document) -> Document:
        """Name a table row's metadata as the project does, so that "Channel" and "channel" stay one column."""
        meta = {}
        for name, value in document.meta.items():
            known = self.spellings.setdefault(self._key_of(name), name)
            meta[name if known in document.meta or known in meta else known] = value
        return document if meta.keys() == document.meta.keys() else replace(document, meta=meta)

    def _put(self, document: Document, found: _Findings, settings: InputSettings) -> None:
        """Put a document of the last entry's file into the rows, unless they have a newer version of it."""
        found.source = document.source
        found.ids.append(document.id)
        found.columns.update(document.meta)
        found.has_texts = found.has_texts or bool(document.text.strip())
        found.has_dates = found.has_dates or bool(document.date)

        number = len(self._entries) - 1
        row = as_row(document)
        rival = self._rows.latest(document.id)
        # Naming the encoding is how a user has such a row's text corrected.
        if rival and rival.digest == self._aliases.get(row["digest"]) and not settings.encoding:
            row |= {"digest": rival.digest, "content": rival.content}
        is_newest = True
        if rival and self._entry_of_row.get(document.id) != number:
            differs = rival.digest != row["digest"]
            is_newest = self._is_newest(document, differs, settings)
            found.n_outdated += differs and not is_newest
            found.n_known += not document.id_is_derived
            is_stale_copy = not is_newest and self._rows.stored and self._entries[-1].checksum in self._known_checksums
            if rival.content != row["content"] and not (document.id_is_derived or is_stale_copy):
                found.n_rewritten += 1
                if len(found.rewritten) < ROWS_TO_JUDGE:
                    found.rewritten.append((document.id, rival, document.text))
        if is_newest:
            self._rows.put(row)
            self._entry_of_row[document.id] = number
        else:
            self._rows.keep([document.id])

    def _is_newest(self, document: Document, differs: bool, settings: InputSettings) -> bool:
        """Tell whether the last entry's file has a newer version of a row than the input that gave it before."""
        entry_number = self._entry_of_row.get(document.id)
        if entry_number is None:
            return True
        own, other = self._entries[-1], self._entries[entry_number]
        if own.path == other.path and document.place == WHOLE_FILE:
            return True
        if own.modified != other.modified:
            return own.modified > other.modified
        if own.checksum == other.checksum:
            return True
        if self._rows.stored and own.checksum in self._known_checksums:
            return False
        if differs and settings.repeated_ids == "error" and not document.id_is_derived:
            raise InputError(
                f"{document.source}, {document.place}: id {document.id!r:.60} is also in {other.path}, with other "
                "content, and both files have the same modification time. Give the newer one a later time, as `touch` "
                "does, or let the one that is named last win with --set input.repeated_ids=last."
            )
        return True

    def _check_ids(self, found: _Findings) -> None:
        old_texts = dict(self._rows.values("text", [place for _, place, _ in found.rewritten]))
        sample = [Rewrite(row_id, old_texts[number], text) for number, (row_id, _, text) in enumerate(found.rewritten)]
        check_reuse(found.source, sample, found.n_rewritten, found.n_known)

    def _check_dates(self, found: _Findings, memory: LayoutMemory) -> None:
        if found.has_dates or not memory.expected_date:
            return
        stored = self._rows.stored
        n_undated = sum(not row.date for row in stored.values())
        has_column = any(layout.date for layout in memory.found)
        if n_undated < len(stored) and (not has_column or is_failed_column(len(found.ids), n_undated, len(stored))):
            raise InputError(
                f"{found.source}: this project's dates came from the column {memory.expected_date!r}, which is missing "
                'or empty here. Check the export, name the date column with --date COLUMN, or give --date "" for '
                "none. Nothing was changed."
            )

    def _check_texts(self, found: _Findings, memory: LayoutMemory) -> None:
        """Refuse a table whose text column has come empty."""
        if found.has_texts or not memory.found or self._supplied.has_vectors:
            return
        stored = self._rows.stored
        empty = as_row(Document("", ""))["content"]
        n_new = sum(row_id not in stored for row_id in found.ids)
        if stored and is_failed_column(n_new, sum(row.content == empty for row in stored.values()), len(stored)):
            raise InputError(
                f"{found.source}: the text column {memory.found[0].text[0]!r:.60} is empty in all {len(found.ids):,} "
                "rows. Check the export, or add --force if that is right. Nothing was changed."
            )

    def _check_columns(self, found: _Findings, entry: FileEntry) -> None:
        """Refuse a table without a column of groups, or one that a setting needs, if its like have always had it."""
        if entry.columns is None:
            return
        earlier = [self._earlier[entry.path]] if entry.path in self._earlier else self._earlier.values()
        for key, setting in self._history.needed_columns.items():
            if key not in entry.columns and all(other.columns is None or key in other.columns for other in earlier):
                raise InputError(
                    f"{found.source}: the column {key!r:.60}, which {setting} depends on, is missing. Check the "
                    "export, or add --force to go on without it. Nothing was changed."
                )
        texts = {layout.text for layout in entry.layouts}
        alike = [other for other in earlier if texts == {layout.text for layout in other.layouts}]
        known = [set(other.columns) for other in alike if other.columns is not None]
        if known and entry.path != NO_FILE:
            used = {key for layout in entry.layouts for key in (layout.id, layout.date)}
            missing = set.intersection(*known) - {*entry.columns, *used, "file"}
            check_categories(found.source, len(entry.ids), missing, self._rows)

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


def batches_of(files: list[InputFile]) -> list[list[InputFile]]:
    """Group the files, in order, into batches that each end once they have `BATCH_BYTES`."""
    batches: list[list[InputFile]] = []
    size = BATCH_BYTES
    for file in files:
        if size >= BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(file)
        if isinstance(file, StoredFile):
            size += file.size
        elif not isinstance(file.path, Address) and file.path.is_file():
            size += file.path.stat().st_size
    return batches


def _is_forgotten(keys: Collection[str], row_id: str) -> bool:
    return bool(keys) and forgotten_key(row_id) in keys


def _as_past(entry: FileEntry) -> FileEntry:
    """Return what is remembered of a file that has been overwritten or is out of use: enough to know a copy."""
    return FileEntry(entry.path, checksum=entry.checksum, modified=entry.modified)


def _waves_of(history: History) -> list[Wave]:
    """Return a project's waves. The rows with derived ids that its log does not account for make one more."""
    waves = [wave for wave in history.log.waves if not wave.is_mixed]
    logged_ids = {row_id for wave in waves for row_id in wave.ids}
    other_ids = [row_id for row_id in history.rows.stored if row_id not in logged_ids and looks_derived(row_id)]
    mixed_ids = [row_id for wave in history.log.waves if wave.is_mixed for row_id in wave.ids]
    return [*waves, Wave(list(dict.fromkeys([*mixed_ids, *other_ids])), is_mixed=True)]


def _without_name_clashes(documents: Iterable[Document], recorded_by_name: dict[str, Path]) -> Iterator[Document]:
    """Refuse a file that would pass for a new version of another, since a whole file's id is its name."""
    for document in documents:
        source = Path(document.source)
        namesake = recorded_by_name.get(document.id) if source.name == document.id else None
        if namesake and namesake.is_file() and source.is_file() and namesake.read_bytes() != source.read_bytes():
            raise InputError(
                f"{source}: its id, {document.id!r}, is already that of {namesake}. Rename the file, "
                "or let it replace the other with --set input.repeated_ids=last."
            )
        yield document
