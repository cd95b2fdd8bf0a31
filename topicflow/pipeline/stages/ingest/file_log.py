"""The stored log of the files that a project has read: what each held, and how it was read."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter

from topicflow.pipeline.corpus import FILE_LOG
from topicflow.readers.layouts import Layout
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# The path under which input that is no file is logged: Python objects and standard input.
NO_FILE = ""

_SCHEMA = pa.schema({"entry": pa.large_string(), "ids": pa.large_list(pa.string())})


@dataclass(frozen=True)
class FileEntry:
    """The last reading of one file.

    Attributes:
        path: Where the file was, as `log_path` gives it.
        layouts: How its tables were read. Prose has none.
        state: A hash of its bytes, its name and the input settings, or None if it must always be read again.
        encoding: The encoding that an earlier release chose for it, where that is kept in place of today's choice.
        rejects: The place and reason of each row that was skipped.
        ids: The rows that it was the last to give. So each row is listed once, however many files hold it.
        has_all_ids: False once other input has given one of its rows.
    """

    path: str
    layouts: list[Layout] = field(default_factory=list)
    state: str | None = None
    encoding: str | None = None
    rejects: list[tuple[str, str]] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    has_all_ids: bool = True


def log_path(path: Path) -> str:
    """Return a file's path in the form in which it is logged, which ignores the working directory."""
    return os.fsencode(path.parent.resolve() / path.name).decode(errors="replace")


def read_file_log(folder: ProjectFolder, manifest: Manifest) -> list[FileEntry] | None:
    """Read a version's log, oldest file first. A version of release 0.1 has none."""
    if FILE_LOG not in manifest.tables:
        return None
    adapter = TypeAdapter(FileEntry)
    rows = folder.read_table(manifest.tables[FILE_LOG]).to_pylist()
    return [replace(adapter.validate_json(row["entry"]), ids=row["ids"]) for row in rows]


def file_log_table(entries: Iterable[FileEntry]) -> pa.Table:
    """Build the table that stores a log."""
    rows = []
    for entry in entries:
        without_ids = asdict(replace(entry, ids=[]))
        rows.append({"entry": json.dumps(without_ids), "ids": entry.ids})
    return pa.Table.from_pylist(rows, _SCHEMA)
