"""The stored log of the files that a project has read: what each held, how it was read, and how new it was."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter

from topicflow.pipeline.corpus import FILE_LOG
from topicflow.readers.layouts import Layout
from topicflow.readers.waves import Wave
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# The path under which input that is no file is logged: Python objects and standard input.
NO_FILE = ""

# A row is a file's `entry`, a `wave` or the `aliases`, as JSON, with its ids apart so that erasing finds them.
_SCHEMA = pa.schema(
    dict.fromkeys(("entry", "wave", "aliases"), pa.large_string()) | {"ids": pa.large_list(pa.string())}
)


@dataclass(frozen=True)
class FileEntry:
    """The reading of one version of a file.

    Attributes:
        path: Where the file was, as `log_path` gives it.
        layouts: How its tables were read. Prose has none.
        state: A hash of its bytes, its name and the input settings, or None if it must always be read again.
        rejects: The place and reason of each row that was skipped.
        ids: The rows of which it gave the newest version. So each row is listed once, however many files hold it.
        has_all_ids: False once newer input has given one of its rows.
        checksum: A hash of its bytes alone, by which a copy is known.
        modified: Its modification time in nanoseconds when these bytes were first read, or 0 if that is unknown.
        columns: The keys of its metadata columns, or None if it is no table or they are unknown.
    """

    path: str
    layouts: list[Layout] = field(default_factory=list)
    state: str | None = None
    rejects: list[tuple[str, str]] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    has_all_ids: bool = True
    checksum: str | None = None
    modified: int = 0
    columns: list[str] | None = None


@dataclass(frozen=True)
class FileLog:
    """What a project remembers of its input.

    Attributes:
        files: The files that it has read. Of several entries for one path, the last is of the file's latest version.
        waves: Which rows without ids belong together.
        aliases: For the rows that are stored as they were once misread, their stored hashes and derived ids, by
            those that reading them gives.
    """

    files: list[FileEntry] = field(default_factory=list)
    waves: list[Wave] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_table(cls, table: pa.Table) -> "FileLog":
        """Read a log from the table that stores it."""
        log = cls()
        entries, waves = TypeAdapter(FileEntry), TypeAdapter(Wave)
        for row in table.to_pylist():
            if row["entry"]:
                log.files.append(replace(entries.validate_json(row["entry"]), ids=row["ids"]))
            elif row["wave"]:
                log.waves.append(replace(waves.validate_json(row["wave"]), ids=row["ids"]))
            else:
                log.aliases.update(json.loads(row["aliases"]))
        return log

    def as_table(self) -> pa.Table:
        """Build the table that stores the log."""
        rows = [{"entry": _without_ids(entry), "ids": entry.ids} for entry in self.files]
        rows.extend({"wave": _without_ids(wave), "ids": wave.ids} for wave in self.waves)
        if self.aliases:
            rows.append({"aliases": json.dumps(self.aliases), "ids": []})
        return pa.Table.from_pylist(rows, _SCHEMA)


def log_path(path: Path) -> str:
    """Return a file's path in the form in which it is logged, which ignores the working directory."""
    return os.fsencode(path.parent.resolve() / path.name).decode(errors="replace")


def read_file_log(folder: ProjectFolder, manifest: Manifest) -> FileLog:
    """Read a version's log, which is empty if it has been lost."""
    if FILE_LOG not in manifest.tables:
        return FileLog()
    return FileLog.of_table(folder.read_table(manifest.tables[FILE_LOG]))


def _without_ids(record: FileEntry | Wave) -> str:
    return json.dumps(asdict(replace(record, ids=[])))
