"""Reading the documents in whatever the user gave: paths, globs, standard input, texts, records or a DataFrame."""

import lzma
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from topicflow import media
from topicflow.errors import ConfigError, InputError, suggest
from topicflow.notices import notify
from topicflow.readers.archives import zip_members
from topicflow.readers.compression import format_suffix
from topicflow.readers.decoding import first_undecodable_line
from topicflow.readers.delimited import is_table_in_text_file, read_delimited
from topicflow.readers.delta import read_delta
from topicflow.readers.document import WHOLE_FILE, Document, InputSettings, Record
from topicflow.readers.finding import InputFile, as_paths, find_files, is_standard_input
from topicflow.readers.formats import MAIL_SUFFIXES, PROSE_READERS, RECORD_READERS, SUFFIXES
from topicflow.readers.layouts import LayoutMemory
from topicflow.readers.plain_text import split_prose
from topicflow.readers.python_objects import read_objects, with_paths_listed
from topicflow.readers.recordings import RECORDING_SUFFIXES, caption_files
from topicflow.readers.records import documents_from_records
from topicflow.readers.rejects import BadRow, refuse_or_skip, skippable
from topicflow.readers.speaker_lines import speaker_line_turns
from topicflow.readers.standard_input import copy_standard_input, detect_format
from topicflow.readers.transcripts import transcript_record
from topicflow.readers.values import is_filled
from topicflow.readers.waves import Waves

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


def _check_format(settings: InputSettings) -> None:
    """Raise ConfigError if `input.format` names a format that has no reader."""
    if settings.format and f".{settings.format}" not in SUFFIXES:
        known = [suffix.removeprefix(".") for suffix in SUFFIXES if suffix]
        raise ConfigError(f"input.format: there is no format {settings.format!r}. {suggest(settings.format, known)}")


def list_files(paths: list[Path], settings: InputSettings, roots: Sequence[Path] = ()) -> list[InputFile]:
    """Return every file that the paths stand for, in the order that they are read."""
    _check_format(settings)
    files = find_files(paths, roots, any_suffix=bool(settings.format))
    for file in files:
        if file.fault:
            refuse_or_skip(BadRow(file.path, WHOLE_FILE, file.fault), settings)
    files = [file for file in files if not file.fault]
    if settings.format:
        return files
    recordings = [file.path for file in files if format_suffix(file.path) in RECORDING_SUFFIXES]
    captions = {recording: caption_files(recording) for recording in recordings}
    # Without PyAV a recording is refused. If the user has it skipped, its captions are still read.
    spoken_for = {path for recording in recordings for path in captions[recording] if media.can_decode()}
    return [file for file in files if file.path not in spoken_for]


def read_file(file: InputFile, settings: InputSettings, memory: LayoutMemory | None = None) -> Iterator[Document]:
    """Yield the documents of one of the files that `list_files` gives."""
    for path, suffix, name in _unpacked(file, settings):
        with _read_errors(path, settings), skippable(settings):
            yield from _file_documents(path, suffix, name, settings, memory)


def _unpacked(file: InputFile, settings: InputSettings) -> Iterator[tuple[Path, str, str]]:
    """Yield what there is to read in a file: itself, a copy of standard input, or a copy of each member of a zip file.

    Each comes with the suffix that selects its reader, and the name that its documents call it by, if it has one.
    """
    path, name = file.path, file.name
    suffix = f".{settings.format}" if settings.format else format_suffix(path)
    with ExitStack() as stack:
        if is_standard_input(path):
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
    is_prose = suffix in PROSE_READERS
    if not is_prose:
        records = RECORD_READERS[suffix](path, settings)
    else:
        text = PROSE_READERS[suffix](path, settings)
        is_prose = suffix != ".txt" or not is_table_in_text_file(path, text, settings)
        records = _prose_records(text, settings) if is_prose else read_delimited(path, settings)
    first = next(records, None)
    if first is None:
        notify(f"{path} has no rows.")
        return iter([])
    records = chain([first], records)

    is_one_document = first.place == WHOLE_FILE
    if not (is_one_document or is_prose or suffix in MAIL_SUFFIXES):
        if partition := _partition_values(path):
            records = (_with_partition_columns(record, partition) for record in records)
        return documents_from_records(str(path), records, settings, memory)

    if name:
        file_fields = {"file": name, "id": name} if is_one_document else {"file": name}
        records = (Record(record.place, record.fields | file_fields) for record in records)
    # Prose, mail and transcripts have no columns to choose from.
    documents = documents_from_records(str(path), records, InputSettings(id="", date=""))
    if suffix in RECORDING_SUFFIXES:
        from topicflow.media.picture import Picture

        return (replace(document, picture=Picture(path, settings.vision_model)) for document in documents)
    return documents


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
    """Return the column and value of each `column=value` folder that lies directly above a file."""
    values: dict[str, str | None] = {}
    # A copy of an archive's member prints as its place in the archive.
    for folder in Path(str(path)).absolute().parents:
        match = _PARTITION_FOLDER.fullmatch(folder.name)
        if not match:
            break
        value = unquote(match["value"])
        values[unquote(match["column"])] = None if value == _MISSING_VALUE else value
    return values
