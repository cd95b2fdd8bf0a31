"""Migrating the file log: working out which source files an earlier format's rows came from, and how they were read."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.errors import TopicflowError
from topicflow.pipeline.corpus import FILE_LOG, Corpus
from topicflow.pipeline.rows import RowSet, as_row
from topicflow.pipeline.stages.ingest import as_sources, settings_for
from topicflow.pipeline.stages.ingest.file_log import NO_FILE, FileEntry, FileLog, look_at, read_file_log
from topicflow.readers.columns import column_key
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.finding import InputFile
from topicflow.readers.formats import PROSE_READERS
from topicflow.readers.layouts import Layout, LayoutMemory
from topicflow.readers.opening import format_suffix
from topicflow.readers.recordings.reader import RECORDING_SUFFIXES, caption_files
from topicflow.readers.records import digest_of, looks_derived, with_ids
from topicflow.readers.rejects import collect_rejects
from topicflow.readers.sources import list_files, read_file
from topicflow.store import approvals
from topicflow.store.approvals import of_sources
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source, forgotten_key
from topicflow.store.migrate import created_at
from topicflow.support.files import fingerprint
from topicflow.support.notices import notify, without_notices

# How a refusal names an unclear time zone.
_ZONE_REMEDY = re.compile(r"--set input\.time_zones\.(\w+)=")

# How formats 1 and 2 announced their choices.
_ENCODING_NOTICE = re.compile(r"(?: is not UTF-8; reading it as| is read as) ([\w-]+)")
_TEXT_COLUMN_NOTICE = re.compile(r": using column ('.*'|\".*\") as the text\.")

# What they read most files as. They announced any other choice.
_USUAL_ENCODINGS = ("utf-8", "cp1252")

# Fewer rows than this could have their texts in common with stored ones by chance.
_FEWEST_REDATED_ROWS = 10

_NANOSECONDS = 10**9


class _Row(NamedTuple):
    """What is kept of a document while a file's readings are compared. `content` and `digest` are a row's hashes."""

    id: str
    content: str
    digest: str


@dataclass(frozen=True)
class _Reading:
    """All that a file gave, with the layouts of its tables and the rows that were skipped."""

    documents: list[Document]
    layouts: list[Layout]
    rejects: list[tuple[str, str]]


class FileLogBuilder:
    """Builds a migrated project's file log, so that reading the source files that it already holds adds nothing.

    Format 1 has no file log, and that of format 2 has no checksums or times. Today's readers may also find other
    columns, encodings and texts in the same bytes. So a file that the project holds is logged as read, which keeps it
    from being read until it changes; its columns are logged for when it has; and rows that were stored in a wrong
    encoding, or with misread dates, get aliases.
    """

    def __init__(self, folder: ProjectFolder, manifest: Manifest) -> None:
        self._folder = folder
        self._manifest = manifest
        self._versions = folder.versions.readable()
        self._rows = RowSet(folder, manifest.shards)
        self._forgotten = folder.forgotten()
        self._aliases: dict[str, str] = {}
        self._ids_in_later_files: set[str] = set()

    def file_log(self, data: Any) -> FileLog:
        """Return today's log of the recorded sources that are approved, and of the files in a refresh's `data`."""
        logged = read_file_log(self._folder, self._manifest).files
        if FILE_LOG not in self._manifest.tables:
            logged = [FileEntry(NO_FILE, self._layouts(self._text_columns))]
        entries = {entry.path: entry for entry in logged}
        found = []
        # Format 1 let the last file's version of a row win.
        for file, settings in reversed(self._files(data)):
            seen = look_at(file, settings)
            if seen.checksum and (entry := self._entry(file, settings, seen, entries.get(seen.path))):
                found.append(entry)
                self._ids_in_later_files.update(entry.ids)
        entries.update((entry.path, entry) for entry in reversed(found))
        if self._aliases:
            notify(
                "Some rows were stored in a wrong encoding or with misread dates, and stay so. To have them corrected "
                "under the same ids, refresh their file with --set input.encoding=NAME --force."
            )
        return FileLog(list(entries.values()), aliases=self._aliases)

    def _files(self, data: Any) -> list[tuple[InputFile, InputSettings]]:
        recorded = self._manifest.sources
        sources = [*recorded, *as_sources(data, InputSettings(**settings_for(data, self._manifest)))]
        waiting = {reference.value for reference in approvals.waiting(of_sources(sources), self._folder.path)}
        found: dict[Path, tuple[InputFile, InputSettings]] = {}
        for source in sources:
            settings = InputSettings(**source.settings)
            if waiting & {reference.value for reference in of_sources([Source(paths=[], settings=source.settings)])}:
                continue
            for path in (path for path in source.paths if path not in waiting):
                with without_notices(), collect_rejects(), suppress(TopicflowError):
                    files = list_files([Path(path)], settings, self._manifest.source_paths)
                    found |= {file.path.resolve(): (file, settings) for file in files if file.path.is_file()}
        return list(found.values())

    def _entry(
        self, file: InputFile, settings: InputSettings, seen: FileEntry, logged: FileEntry | None
    ) -> FileEntry | None:
        """Return a file's entry, unless the project has nothing from it. `seen` is how the file is now."""
        # Format 2 had this setting in the states of the projects that format 1 began.
        first_state = fingerprint(seen.checksum, file.name, settings.model_dump(exclude_defaults=True) | {"rules": 1})
        named_ids = self._ids_from(file)
        entry = logged
        is_held = False
        if _may_be_misread(file, settings) and (logged or named_ids or FILE_LOG not in self._manifest.tables):
            entry, is_held = self._compared(file, settings, seen, logged)

        if logged and logged.state:
            entry = logged
            is_held = logged.state in (seen.state, first_state)
        elif named_ids and not is_held:
            # An archive may hold tables too, whose rows do not name it.
            has_all_ids = format_suffix(file.path) != ".zip"
            entry = replace(entry or FileEntry(seen.path), ids=named_ids, has_all_ids=has_all_ids)
            is_held = seen.modified < self._stored_at(named_ids) or self._has_same_words(file, settings, named_ids)
        if not (entry and is_held):
            return entry
        # A file that was touched since is as old as what it holds, and older than any that has corrected it.
        logged_at = int(created_at(self._manifest) + 1) * _NANOSECONDS
        modified = seen.modified if seen.modified < logged_at else logged_at if entry.has_all_ids else 0
        return replace(entry, state=seen.state, checksum=seen.checksum, modified=modified)

    def _compared(
        self, file: InputFile, settings: InputSettings, seen: FileEntry, logged: FileEntry | None
    ) -> tuple[FileEntry | None, bool]:
        """Read a file, and return an entry with the stored rows that it gives, and whether it has nothing new."""
        known = logged.layouts if logged and logged.layouts else self._layouts([("text",), *self._text_columns])
        # With no layout, today's columns are tried, which are those of a project whose log was lost.
        for layouts in (known, []):
            reading = _read(file, settings, layouts)
            rows = [_row_of(document) for document in reading.documents]
            for pairs in (self._misread(file, settings, layouts, reading.documents), self._redated(rows)):
                for position, stored in pairs:
                    self._add_alias(reading.documents[position], stored)
                    rows[position] = stored
            ids = [row.id for row in rows if self._is_stored(row) and row.id in self._rows.stored]
            if ids:
                own_ids = [row.id for row in rows if self._is_stored(row, whole=True) and row.id in self._rows.stored]
                # Only the change time shows when a file arrived, which can be long after it was written.
                is_untouched = max(seen.modified, file.path.stat().st_ctime_ns) < self._stored_at(ids)
                other_ids = {row.id for row in rows}.difference(own_ids)
                entry = FileEntry(seen.path, reading.layouts, None, reading.rejects, own_ids, has_all_ids=not other_ids)
                return entry, other_ids <= self._ids_in_later_files or is_untouched
        return logged, False

    def _misread(
        self, file: InputFile, settings: InputSettings, layouts: Sequence[Layout], documents: list[Document]
    ) -> Iterator[tuple[int, _Row]]:
        """Yield the position of each document that is stored as another encoding gives it, and that row."""
        doubtful = {
            position
            for position, document in enumerate(documents)
            if not (document.text.isascii() or self._is_stored(_row_of(document)))
        }
        for encoding in self._encodings:
            if settings.encoding or not doubtful:
                return
            misread = _read(file, settings.model_copy(update={"encoding": encoding}), layouts).documents
            for position in sorted(doubtful) if len(misread) == len(documents) else []:
                if self._is_stored(row := _row_of(misread[position])):
                    doubtful.remove(position)
                    yield position, row

    def _redated(self, rows: list[_Row]) -> Iterator[tuple[int, _Row]]:
        """Yield likewise the rows without ids that are stored with another reading of their dates, and so other ids.

        A text can also be written again on another day, so most must be texts that the project has only once.
        """
        own_ids = {row.id for row in rows}
        twins = defaultdict(list)
        for row_id, place in self._rows.stored.items():
            if row_id not in own_ids and looks_derived(row_id):
                twins[place.content].append(_Row(row_id, place.content, place.digest))
        found = {at: twins[row.content] for at, row in enumerate(rows) if row.content in twins and self._is_new(row)}
        n_single = len({stored[0].id for stored in found.values() if len(stored) == 1})
        if n_single >= max(_FEWEST_REDATED_ROWS, len(found) / 2):
            yield from ((position, stored.pop(0)) for position, stored in found.items() if stored)

    def _add_alias(self, document: Document, stored: _Row) -> None:
        if document.id_is_derived:
            self._aliases[digest_of(document.id)] = digest_of(stored.id)
        self._aliases[_row_of(replace(document, id=stored.id)).digest] = stored.digest

    def _is_new(self, row: _Row) -> bool:
        return looks_derived(row.id) and not self._is_stored(row)

    def _is_stored(self, row: _Row, *, whole: bool = False) -> bool:
        """Tell whether the project has this text under this id, or has erased it. `whole` compares all of the row."""
        stored = self._rows.stored.get(row.id)
        if stored is None:
            return forgotten_key(row.id) in self._forgotten
        return stored.digest == row.digest if whole else stored.content == row.content

    def _has_same_words(self, file: InputFile, settings: InputSettings, ids: list[str]) -> bool:
        """Tell whether a file has the same words as its stored rows. A recording would take too long to tell."""
        if format_suffix(file.path) in RECORDING_SUFFIXES:
            return False
        stored = " ".join(document.text for document in self._rows.stored_texts(ids))
        read = " ".join(document.text for document in _read(file, settings, []).documents)
        return re.findall(r"\w+", stored) == re.findall(r"\w+", read)

    def _stored_at(self, ids: list[str]) -> int:
        """Return the latest time, in nanoseconds, at which the newest of these rows can have been stored."""
        times = []
        for number in {self._rows.stored[row_id].shard for row_id in ids}:
            name = self._manifest.shards[number].rows
            first = next(it for it in [*self._versions, self._manifest] if name in it.checksums)
            times.append(min((self._folder.path / name).stat().st_mtime_ns, int(created_at(first) + 1) * _NANOSECONDS))
        return max(times)

    def _ids_from(self, file: InputFile) -> list[str]:
        """Return the rows that name a file as theirs, as prose does. Format 1 read only a recording's captions."""
        names = [file.name]
        if format_suffix(file.path) in RECORDING_SUFFIXES:
            names.extend(file.name.removesuffix(file.path.name) + path.name for path in caption_files(file.path))
        return [row_id for name in names for row_id in self._ids_by_file.get(name, [])]

    @cached_property
    def _ids_by_file(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for row in self._stored_rows(["id", "meta"]):
            if name := _file_of(row):
                archive, suffix, _ = name.partition(".zip/")
                ids[archive + suffix.removesuffix("/")].append(row["id"])
        return ids

    def _layouts(self, text_columns: Sequence[tuple[str, ...]]) -> list[Layout]:
        """Return the layouts that format 1 can have used. It took `id` and `date`, unless others were named."""
        all_settings = [self._manifest.config["input"], *(source.settings for source in self._manifest.sources)]
        layouts = []
        for (has_id, has_date), text, settings in product(self._kinds_of_row, text_columns, all_settings):
            id_column = column_key(settings["id"] or "id") if has_id else None
            date_column = column_key(settings["date"] or "date") if has_date else None
            layouts.append(Layout(tuple(map(column_key, settings["text"])) or text, id_column, date_column))
        return list(dict.fromkeys(layouts))

    @cached_property
    def _kinds_of_row(self) -> list[tuple[bool, bool]]:
        """Whether the stored rows of tables have ids of their own and dates: each combination that occurs."""
        kinds = set()
        for row in self._stored_rows(["id", "text", "date", "meta"]):
            if not _file_of(row):
                kinds.add((not _has_derived_id(row), row["date"] is not None))
        return sorted(kinds, reverse=True)

    @cached_property
    def _text_columns(self) -> list[tuple[str, ...]]:
        """The text column of each kept version that read rows. It was announced unless it was named `text`."""
        columns: list[tuple[str, ...]] = []
        for manifest in self._versions:
            if manifest.counts["added"] or manifest.counts["updated"]:
                for quoted in _TEXT_COLUMN_NOTICE.findall("\n".join(manifest.notices)) or [repr("text")]:
                    with suppress(SyntaxError, ValueError):
                        columns.append((column_key(ast.literal_eval(quoted)),))
        return list(dict.fromkeys(columns))

    @cached_property
    def _encodings(self) -> list[str]:
        notices = "\n".join(notice for manifest in self._versions for notice in manifest.notices)
        return list(dict.fromkeys([*_ENCODING_NOTICE.findall(notices), *_USUAL_ENCODINGS]))

    def _stored_rows(self, columns: list[str]) -> Iterator[dict]:
        for table in Corpus(self._folder, self._manifest.shards, []).live_inputs(columns):
            yield from table.to_pylist()


def _may_be_misread(file: InputFile, settings: InputSettings) -> bool:
    """Tell whether a file is a table or plain text. The rest state their encoding, and are slow to read."""
    suffix = f".{settings.format}" if settings.format else format_suffix(file.path)
    return suffix == ".txt" or suffix not in (*PROSE_READERS, *RECORDING_SUFFIXES)


def _read(file: InputFile, settings: InputSettings, layouts: Sequence[Layout]) -> _Reading:
    """Read a file on trial: the user is told nothing, and a file that is refused gives no documents."""
    memory = LayoutMemory(layouts)
    documents = []
    with without_notices(), collect_rejects() as rejects:
        try:
            documents = list(read_file(file, settings, memory))
        except TopicflowError as error:
            # Earlier releases dropped a zone that is unclear, so any meaning of it will do to find the stored rows.
            zone = _ZONE_REMEDY.search(str(error))
            if zone and zone[1] not in settings.time_zones:
                zones = settings.time_zones | {zone[1]: "UTC"}
                return _read(file, settings.model_copy(update={"time_zones": zones}), layouts)
    return _Reading(documents, list(dict.fromkeys(memory.found)), [(it.place, it.reason) for it in rejects])


def _row_of(document: Document) -> _Row:
    row = as_row(document)
    return _Row(document.id, row["content"], row["digest"])


def _file_of(row: dict) -> str | None:
    """Return the name of the file that a stored row is all or part of, or None if the row is a table's."""
    meta = json.loads(row["meta"])
    name = meta.get("file")
    return name if isinstance(name, str) and (len(meta) == 1 or name == row["id"]) else None


def _has_derived_id(row: dict) -> bool:
    if not looks_derived(row["id"]):
        return False
    (derived,) = with_ids([Document("", row["text"], row["date"])], InputSettings())
    return derived.id == digest_of(row["id"])
