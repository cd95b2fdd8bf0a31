"""Finding the documents in whatever the user gave: paths, globs, texts, records or a DataFrame."""

import glob
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.decoding import format_suffix, undecodable_line
from topicflow.readers.delimited import read_delimited
from topicflow.readers.document import Document, InputSettings, Record
from topicflow.readers.grid import column_names
from topicflow.readers.json_records import as_record, read_json, read_json_lines
from topicflow.readers.parquet import read_parquet
from topicflow.readers.plain_text import WHOLE_FILE, read_plain_text
from topicflow.readers.records import documents_from

Reader = Callable[[Path, InputSettings], Iterator[Record]]

TABLE_READERS: dict[str, Reader] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".parquet": read_parquet,
}
PROSE_READERS: dict[str, Reader] = {
    ".txt": read_plain_text,
    ".text": read_plain_text,
    ".md": read_plain_text,
    ".markdown": read_plain_text,
    ".rst": read_plain_text,
    "": read_plain_text,
}
READERS = TABLE_READERS | PROSE_READERS
# Marks a project folder, whose tables are results and not input.
PROJECT_MARKER = "topicflow.json"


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
    has_format = format_suffix(Path(item)) in READERS.keys() - {""}
    if Path(item).exists():
        return has_format or os.sep in item.lstrip(os.sep)
    return has_format and " " not in item


def read_documents(data: Any, settings: InputSettings, *, allow_empty: bool = False) -> Iterator[Document]:
    """Documents in input order, read as they are needed."""
    paths = as_paths(data)
    documents = _from_memory(data, settings) if paths is None else _from_paths(paths, settings)
    first = next(documents, None)
    if first is not None:
        yield first
        yield from documents
    elif not allow_empty:
        where = "The input" if paths is None else ", ".join(map(str, paths))
        raise InputError(f"{where}: no documents; it is empty or has only a header. Give input with some rows in it.")


def _from_memory(data: Any, settings: InputSettings) -> Iterator[Document]:
    if hasattr(data, "itertuples"):
        frame = data.reset_index() if any(name and name not in data.columns for name in data.index.names) else data
        names = column_names(frame.columns)
        rows = enumerate(frame.itertuples(index=False, name=None))
        records: Iterable[Record] = (Record(f"row {i}", dict(zip(names, row, strict=True))) for i, row in rows)
        return documents_from("DataFrame", records, settings, keep_empty=True)
    if not isinstance(data, Iterable) or isinstance(data, dict | bytes):
        raise InputError(
            f"Cannot read a {type(data).__name__}. Give paths, a list of texts or records, or a DataFrame."
        )
    items = list(data)
    if not any(isinstance(item, dict) for item in items):
        settings = InputSettings()  # Bare texts have no columns to choose from.
    records = (as_record("list", f"item {i}", item) for i, item in enumerate(items))
    return documents_from("list", records, settings, keep_empty=True)


def _from_paths(paths: list[Path], settings: InputSettings) -> Iterator[Document]:
    for path, name in find_files(paths):
        try:
            yield from _from_file(path, name, settings)
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path}, line {undecodable_line(path, error.encoding)}: these bytes are not in the file's encoding, "
                f"{error.encoding}. Save it as UTF-8, or use --set input.encoding=NAME."
            ) from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{path}: cannot be read ({cause}). Check that it is whole and readable.") from None


def _from_file(path: Path, name: str, settings: InputSettings) -> Iterator[Document]:
    suffix = format_suffix(path)
    if suffix in TABLE_READERS:
        yield from documents_from(str(path), TABLE_READERS[suffix](path, settings), settings)
        return
    records = (
        Record(place, fields | {"file": name} | ({"id": name} if place == WHOLE_FILE else {}))
        for place, fields in PROSE_READERS[suffix](path, settings)
    )
    yield from documents_from(str(path), records, InputSettings())


def find_files(paths: list[Path]) -> list[tuple[Path, str]]:
    """Each readable file once, with a name that does not depend on the working directory."""
    files: dict[Path, tuple[Path, str]] = {}
    for given in paths:
        for path in _expand(given.expanduser()):
            if not path.is_dir() and format_suffix(path) not in READERS:
                raise InputError(f"{path}: cannot read {path.suffix} files. Convert it to one of: {_known_formats()}.")
            root = path.absolute().resolve().parent if path.is_dir() else path.absolute().parent
            for file in _walk(path) if path.is_dir() else [path]:
                inside = Path(path.resolve().name, file.relative_to(path)) if path.is_dir() else Path(file.name)
                files.setdefault(root / inside, (file, inside.as_posix()))
    return _with_distinct_names(list(files.values()))


def _with_distinct_names(files: list[tuple[Path, str]]) -> list[tuple[Path, str]]:
    if len({name for _, name in files}) == len(files):
        return files
    common = Path(os.path.commonpath([file.absolute() for file, _ in files]))
    return [(file, file.absolute().relative_to(common).as_posix()) for file, _ in files]


def _expand(path: Path) -> list[Path]:
    if path.exists():
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207 (Path.glob refuses absolute patterns)
        return [Path(match) for match in matches]
    raise InputError(f"{str(path)[:200]}: no such file or folder. Check the path; in Python, put texts in a list.")


def _walk(folder: Path) -> list[Path]:
    files: list[Path] = []
    passed_over: list[Path] = []

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name[0] != "." and not Path(parent, name, PROJECT_MARKER).exists()]
        for name in names:
            if not name.startswith((".", "~$")):
                (files if format_suffix(Path(name)) in READERS else passed_over).append(Path(parent, name))
    if passed_over:
        examples = ", ".join(path.name for path in sorted(passed_over)[:3])
        notify(f"{folder}: passed over {len(passed_over)} file(s) such as {examples}. Formats: {_known_formats()}.")
    return sorted(files)


def _known_formats() -> str:
    return " ".join(suffix for suffix in READERS if suffix)
