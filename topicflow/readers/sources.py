"""Read documents from any source: paths, globs, addresses, standard input, lists, Series and DataFrames.

Files come first in this module (`list_files`, `read_file`), and then Python objects (`read_objects`).
"""

import lzma
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from topicflow.errors import ConfigError, InputError, suggest
from topicflow.readers.archives import zip_members
from topicflow.readers.columns import distinct_column_names
from topicflow.readers.database import read_database
from topicflow.readers.delimited import check_lone_header, is_table_in_text_file, read_delimited
from topicflow.readers.document import WHOLE_FILE, Document, InputSettings, Record, is_filled
from topicflow.readers.finding import InputFile, as_paths, find_files, is_standard_input
from topicflow.readers.formats import MAIL_SUFFIXES, PROSE_READERS, RECORD_READERS, REFERENCE_SUFFIXES, SUFFIXES
from topicflow.readers.json_records import items_in
from topicflow.readers.layouts import LayoutMemory
from topicflow.readers.object_store import StoredFile, downloaded, list_objects
from topicflow.readers.opening import first_undecodable_line, format_suffix
from topicflow.readers.parquet import arrow_records, read_delta
from topicflow.readers.plain_text import split_prose
from topicflow.readers.recordings.reader import RECORDING_SUFFIXES, can_decode, caption_files
from topicflow.readers.records import documents_from_records
from topicflow.readers.rejects import BadRow, refuse_or_skip, skippable
from topicflow.readers.speaker_lines import speaker_line_turns
from topicflow.readers.standard_input import copy_standard_input, detect_format
from topicflow.readers.tagged import tagged_records
from topicflow.readers.timed_records import joining_timed_rows
from topicflow.readers.transcripts import transcript_record
from topicflow.readers.waves import Waves
from topicflow.support.addresses import Address
from topicflow.support.notices import notify

# A partitioned table keeps columns in its folders' names, as in `date=2024-03-04/part-0.parquet`.
_PARTITION_FOLDER = re.compile(r"(?P<column>[^=]+)=(?P<value>[^=]*)")

# Hive, Spark and Arrow write this for a missing value.
_MISSING_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_documents(
    data: Any,
    settings: InputSettings,
    *,
    allow_empty: bool = False,
    roots: Sequence[Path] = (),
    memory: LayoutMemory | None = None,
) -> Iterator[Document]:
    """Yield the documents in paths, a list or a DataFrame, in input order, reading them as they are needed.

    Input with no documents raises InputError, unless `allow_empty`. `roots` are the paths that a project has read
    before, so that a file among them gets the same id again. `memory` holds the layouts of its earlier tables.
    """
    _check_format(settings)
    data = with_paths_listed(data)
    paths = as_paths(data)
    if paths is not None:
        files = list_files(paths, settings, roots)
        documents = Waves().identify(chain.from_iterable(read_file(file, settings, memory) for file in files))
    else:
        documents = read_objects(data, settings, memory)

    first = next(documents, None)
    if first is not None:
        yield first
        yield from documents
    elif not allow_empty:
        raise no_documents_error(paths)


def no_documents_error(paths: list[Path] | None) -> InputError:
    """Return the error for input that holds no document. `paths` is None for Python objects."""
    where = "The input" if paths is None else ", ".join(map(str, paths))
    return InputError(f"{where}: no documents; it is empty or has only a header. Give input with some rows in it.")


def list_files(paths: list[Path], settings: InputSettings, roots: Sequence[Path] = ()) -> list[InputFile]:
    """Return every file that the paths stand for, in the order that they are read."""
    _check_format(settings)
    files = _find(paths, roots, any_suffix=bool(settings.format))
    for file in files:
        if file.fault:
            refuse_or_skip(BadRow(file.path, WHOLE_FILE, file.fault), settings)
    files = [file for file in files if not file.fault]
    if settings.format:
        return files
    local = [file.path for file in files if not isinstance(file.path, Address)]
    recordings = [path for path in local if format_suffix(path) in RECORDING_SUFFIXES]
    # Without PyAV a recording is refused. If the user has it skipped, its captions are still read.
    if not recordings or not can_decode():
        return files
    # Captions beside a recording are read as its words, and not a second time as a document.
    captions = {path for recording in recordings for path in caption_files(recording)}
    return [file for file in files if file.path not in captions]


def _find(paths: list[Path], roots: Sequence[Path], *, any_suffix: bool) -> list[InputFile]:
    """Return the local files, and then each object and database once."""
    addresses = [path for path in paths if isinstance(path, Address)]
    files = find_files([path for path in paths if not isinstance(path, Address)], roots, any_suffix=any_suffix)
    remote: dict[str, InputFile] = {}
    for address in addresses:
        found = [InputFile(address, "")] if address.is_database else list_objects(address, roots, any_suffix=any_suffix)
        remote |= {str(file.path): file for file in found}
    names = Counter(file.name for file in [*files, *remote.values()])
    return files + [file if names[file.name] == 1 else replace(file, name=place) for place, file in remote.items()]


def _check_format(settings: InputSettings) -> None:
    """Raise ConfigError if `input.format` names a format that has no reader."""
    if settings.format and f".{settings.format}" not in SUFFIXES:
        known = [suffix.removeprefix(".") for suffix in SUFFIXES if suffix]
        raise ConfigError(f"input.format: there is no format {settings.format!r}. {suggest(settings.format, known)}")


def read_file(file: InputFile, settings: InputSettings, memory: LayoutMemory | None = None) -> Iterator[Document]:
    """Yield the documents of one of the files that `list_files` gives."""
    if isinstance(file.path, Address) and file.path.is_database:
        yield from documents_from_records(str(file.path), read_database(file.path, settings), settings, memory)
        return
    for path, suffix, name in _unpacked(file, settings):
        with _read_errors(path, settings), skippable(settings):
            yield from _file_documents(path, suffix, name, settings, memory)


def read_table(table: Any, settings: InputSettings) -> list[Record]:
    """Return the rows of a small table that holds no documents: a file, a frame or a list of records."""
    if _is_frame(table):
        return [record._replace(place=f"row {number}") for number, record in enumerate(_frame_records(table))]
    if not isinstance(table, Path):
        return [_item_record(index, item) for index, item in enumerate(table)]
    records: list[Record] = []
    for file in list_files([table], settings):
        for path, suffix, _ in _unpacked(file, settings):
            with _read_errors(path, settings):
                records += _file_records(path, suffix, settings)[0]
    return records


def _unpacked(file: InputFile, settings: InputSettings) -> Iterator[tuple[Path, str, str]]:
    """Yield the path, format suffix and name of a file, of a copy of standard input, or of each member of a zip file.

    The suffix selects the reader. The name goes in the documents' `file` field, and is empty for standard input.
    """
    path, name = file.path, file.name
    suffix = f".{settings.format}" if settings.format else format_suffix(path)
    with ExitStack() as stack:
        if isinstance(file, StoredFile):
            path = stack.enter_context(downloaded(file))
        elif is_standard_input(path):
            copy = stack.enter_context(copy_standard_input())
            path, name = copy.path, ""
            if not settings.format:
                suffix = detect_format(copy, settings)
        if suffix != ".zip" or path.is_dir():
            yield path, suffix, name
            return
        with _read_errors(path, settings):
            for member, member_name in zip_members(path, settings):
                yield member, format_suffix(member), f"{name}/{member_name}"


@contextmanager
def _read_errors(path: Path, settings: InputSettings) -> Iterator[None]:
    """Turn the block's failure to open, unpack or decode a file into InputError."""
    try:
        yield
    except UnicodeDecodeError as error:
        encoding = settings.encoding or error.encoding
        raise InputError(
            f"{path}, line {first_undecodable_line(path, encoding)}: these bytes are not in the file's encoding, "
            f"{encoding}. Mend that line or export the file again. If all of it is in another encoding, name that "
            "with --set input.encoding=NAME."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Check that it is whole and readable.") from None


def _file_documents(
    path: Path, suffix: str, name: str, settings: InputSettings, memory: LayoutMemory | None
) -> Iterator[Document]:
    """Return the documents of one file or Delta table, from the reader for `suffix`."""
    if path.is_dir():
        return documents_from_records(str(path), read_delta(path), settings, memory)
    records, has_columns = _file_records(path, suffix, settings)
    if has_columns:
        records = joining_timed_rows(path, records, settings)
    first = next(records, None)
    if first is None:
        if memory and memory.known and RECORD_READERS.get(suffix) is read_delimited:
            check_lone_header(path, settings, [layout.text for layout in memory.known])
        notify(f"{path} has no rows.")
        return iter([])
    records = chain([first], records)

    is_one_document = first.place == WHOLE_FILE
    if has_columns and not is_one_document:
        if partition := _partition_values(path):
            records = (_with_partition_columns(record, partition) for record in records)
        return documents_from_records(str(path), records, settings, memory)

    if name:
        file_fields = {"file": name, "id": name} if is_one_document else {"file": name}
        records = (Record(record.place, record.fields | file_fields) for record in records)
    # Prose, mail and transcripts have no columns to choose from.
    documents = documents_from_records(str(path), records, InputSettings(id="", date=""))
    if suffix in RECORDING_SUFFIXES:
        from topicflow.readers.recordings.picture import Picture

        return (replace(item, picture=Picture(path, settings.vision_model, settings.device)) for item in documents)
    return documents


def _file_records(path: Path, suffix: str, settings: InputSettings) -> tuple[Iterator[Record], bool]:
    """Call the reader for `suffix`. Return its records, and whether their fields may be a table's columns."""
    if suffix in RECORD_READERS:
        return RECORD_READERS[suffix](path, settings), suffix not in MAIL_SUFFIXES
    text = PROSE_READERS[suffix](path, settings)
    may_hold_records = settings.split == "file" and settings.format != "txt" and suffix not in (".md", ".markdown")
    if (may_hold_records or suffix in REFERENCE_SUFFIXES) and (records := tagged_records(path, text)):
        return records, True
    if suffix in REFERENCE_SUFFIXES and text.strip():
        raise BadRow(path, WHOLE_FILE, "no tagged record was found. Export the references again, as RIS or CSV.")
    if suffix == ".txt" and is_table_in_text_file(path, text, settings):
        return read_delimited(path, settings), True
    return _prose_records(text, settings), False


def _prose_records(text: str, settings: InputSettings) -> Iterator[Record]:
    """Return prose as one transcript if it consists of speaker lines, and otherwise cut as `input.split` says."""
    turns = None
    if settings.split == "file" and settings.speaker_lines:
        turns = speaker_line_turns(text, settings)
    if not turns:
        return split_prose(text, settings.split)
    if settings.speaker_lines == "auto":
        notify("Files of speakers and their words are read as transcripts. --set input.speaker_lines=false stops that.")
    return iter([transcript_record(turns)])


def _with_partition_columns(record: Record, partition: dict[str, str | None]) -> Record:
    """Add the columns that a file's folders name to a record that is not empty. A column in the file itself wins."""
    if not any(is_filled(cell) for cell in record.fields.values()):
        return record
    return record._replace(fields=partition | record.fields)


def _partition_values(path: Path) -> dict[str, str | None]:
    """Return the Hive partition columns of a file: those of the `column=value` folders directly above it."""
    values: dict[str, str | None] = {}
    # A copy of an archive's member prints as its place in the archive.
    for folder in Path(str(path)).absolute().parents:
        match = _PARTITION_FOLDER.fullmatch(folder.name)
        if not match:
            break
        value = unquote(match["value"])
        values[unquote(match["column"])] = None if value == _MISSING_VALUE else value
    return values


def with_paths_listed(data: Any) -> Any:
    """Convert any iterable of paths, such as `Path.glob`'s, to a list. Other input is returned with the same items.

    An iterator is used up, so a caller must go on with what is returned.
    """
    if isinstance(data, list | tuple | dict) or not isinstance(data, Iterable) or _is_frame(data):
        return data
    items = iter(data)
    for first in items:
        if isinstance(first, os.PathLike):
            return sorted(data, key=str) if isinstance(data, Set) else [first, *items]
        # Some iterables that are not iterators can also be read only once.
        return data if isinstance(data, Sized) else chain([first], items)
    return data


def read_objects(data: Any, settings: InputSettings, memory: LayoutMemory | None) -> Iterator[Document]:
    """Return a document for each row of a frame or of a frame's chunks, or for each item of any other iterable."""
    if _is_frame(data):
        return _read_frames([data], settings, memory)
    if settings.records and isinstance(data, dict):
        data = items_in("dict", data, settings)
    elif settings.records and isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        data = items_in("list", data, settings)
    if not isinstance(data, Iterable) or isinstance(data, dict | bytes):
        raise InputError(
            f"Cannot read a {type(data).__name__}. Give paths, a list of texts or records, or a DataFrame. "
            "For a dict that holds the records, give their path as `records`."
        )
    items = data.to_pylist() if isinstance(data, pa.Array | pa.ChunkedArray) else list(data)
    items = list(map(_with_named_fields, items))
    if items and all(_is_frame(item) for item in items):
        return _read_frames(items, settings, memory)

    if not any(isinstance(item, dict) for item in items):
        settings = InputSettings(bad_rows=settings.bad_rows)  # Bare texts have no columns to choose from.
        memory = None
    if as_paths(items):
        notify(f"{items[0]!r:.60} and the other items are read as texts. To read files, give their paths in a list.")
    records = (_item_record(index, item) for index, item in enumerate(items))
    return documents_from_records("list", records, settings, memory, keep_empty=True)


def _with_named_fields(item: Any) -> Any:
    """Convert a SQLAlchemy row, or any other mapping, to a dict. Other items are returned as they are."""
    if hasattr(type(item), "_mapping"):
        return dict(zip(distinct_column_names(item._fields), item, strict=True))
    return dict(item) if isinstance(item, Mapping) and not isinstance(item, dict) else item


def _is_frame(data: Any) -> bool:
    """Recognise a table of pandas, or of any library that can hand it to Arrow, without importing the library."""
    kind = type(data)
    has_columns = hasattr(kind, "schema") or hasattr(kind, "columns")
    has_batches = any(hasattr(kind, name) for name in ("__arrow_c_stream__", "collect_batches", "scanner"))
    return hasattr(kind, "itertuples") or (has_columns and has_batches)


def _read_frames(frames: list[Any], settings: InputSettings, memory: LayoutMemory | None) -> Iterator[Document]:
    """Return the documents of frames that are one table, so that their rows are numbered through."""
    unnumbered = chain.from_iterable(_frame_records(frame) for frame in frames)
    records = (record._replace(place=f"row {number}") for number, record in enumerate(unnumbered))
    return documents_from_records("DataFrame", records, settings, memory, keep_empty=True)


def _frame_records(frame: Any) -> Iterator[Record]:
    """Yield a record for each row of a frame. A named index counts as a column."""
    if hasattr(type(frame), "collect_batches"):  # A polars LazyFrame.
        yield from chain.from_iterable(map(_frame_records, frame.collect_batches()))
        return
    if hasattr(type(frame), "scanner"):  # An Arrow Dataset.
        yield from arrow_records(frame.scanner().to_batches())
        return
    if not hasattr(type(frame), "itertuples"):
        yield from arrow_records(pa.RecordBatchReader.from_stream(frame))
        return
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = distinct_column_names(frame.columns)
    for row in frame.itertuples(index=False, name=None):
        yield Record("", dict(zip(names, row, strict=True)))


def _item_record(index: int, item: Any) -> Record:
    """Make a record of a dict, or of a single value, which is read as a frame's cell would be."""
    place = f"item {index}"
    if isinstance(item, dict):
        return Record(place, {str(key): value for key, value in item.items()})
    if not _is_cell(item):
        reason = f'found {type(item).__name__} {item!r:.40}. Give a text, or a record with a "text".'
        raise BadRow("list", place, reason)
    return Record(place, {"text": item})


def _is_cell(item: Any) -> bool:
    """Tell whether an item is a text, a number, a date or a missing value."""
    if item is None or isinstance(item, str):
        return True
    from pandas.api.types import is_scalar

    return is_scalar(item)
