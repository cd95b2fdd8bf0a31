"""The documents in whatever the user gave: paths, globs, standard input, texts, records or a DataFrame."""

import lzma
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError, InputError, suggest
from topicflow.notices import notify
from topicflow.readers.decoding import format_suffix, undecodable_line
from topicflow.readers.document import WHOLE_FILE, Document, InputSettings, Record
from topicflow.readers.finding import as_paths, find_files, is_standard_input
from topicflow.readers.formats import PROSE_READERS, RECORD_READERS, SUFFIXES
from topicflow.readers.grid import column_names
from topicflow.readers.json_records import as_record
from topicflow.readers.plain_text import split_prose
from topicflow.readers.records import documents_from
from topicflow.readers.rejects import skippable
from topicflow.readers.spooling import standard_input, zip_members
from topicflow.readers.transcripts import speaker_lines, transcript_record


def read_documents(
    data: Any, settings: InputSettings, *, allow_empty: bool = False, roots: Sequence[Path] = ()
) -> Iterator[Document]:
    """Documents in input order, read as they are needed. `roots` are the paths that a project has read before."""
    if settings.format and f".{settings.format}" not in SUFFIXES:
        known = [suffix[1:] for suffix in SUFFIXES if suffix]
        raise ConfigError(f"input.format: there is no format {settings.format!r}. {suggest(settings.format, known)}")
    paths = as_paths(data)
    documents = _from_memory(data, settings) if paths is None else _from_paths(paths, settings, roots)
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
        settings = InputSettings(bad_rows=settings.bad_rows)  # Bare texts have no columns to choose from.
    records = (as_record("list", f"item {i}", item) for i, item in enumerate(items))
    return documents_from("list", records, settings, keep_empty=True)


def _from_paths(paths: list[Path], settings: InputSettings, roots: Sequence[Path]) -> Iterator[Document]:
    for path, name in find_files(paths, roots, any_suffix=bool(settings.format)):
        if is_standard_input(path):
            with standard_input(settings) as (copy, suffix):
                yield from _from_file(copy, suffix, "", settings)
        else:
            yield from _from_file(
                path, f".{settings.format}" if settings.format else format_suffix(path), name, settings
            )


def _from_file(path: Path, suffix: str, name: str, settings: InputSettings) -> Iterator[Document]:
    try:
        if suffix == ".zip":
            for copy, inner in zip_members(path):
                yield from _from_file(copy, format_suffix(copy), f"{name}/{inner}", settings)
        else:
            with skippable(settings):
                yield from _documents(path, suffix, name, settings)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}, line {undecodable_line(path, error.encoding)}: these bytes are not in the file's encoding, "
            f"{error.encoding}. Save it as UTF-8, or use --set input.encoding=NAME."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Check that it is whole and readable.") from None


def _documents(path: Path, suffix: str, name: str, settings: InputSettings) -> Iterator[Document]:
    records = RECORD_READERS[suffix](path, settings) if suffix in RECORD_READERS else _prose(path, suffix, settings)
    if (first := next(records, None)) is None:
        return
    records = chain([first], records)
    if suffix in PROSE_READERS or first.place == WHOLE_FILE:
        # These have no columns to choose from, and a whole file is known by its name.
        extra = {"file": name} | ({"id": name} if first.place == WHOLE_FILE else {}) if name else {}
        records, settings = (Record(place, fields | extra) for place, fields in records), InputSettings()
    yield from documents_from(str(path), records, settings)


def _prose(path: Path, suffix: str, settings: InputSettings) -> Iterator[Record]:
    text, wanted = PROSE_READERS[suffix](path, settings), settings.speaker_lines
    if settings.split == "file" and wanted and (turns := speaker_lines(text, certain=wanted is True)):
        if wanted == "auto":
            notify(
                'Files of "Speaker: words" lines are read as transcripts. --set input.speaker_lines=false stops that.'
            )
        return iter([transcript_record(turns)])
    return split_prose(text, settings.split)
