"""Working out how a project of release 0.1 read its files, which that release did not record.

The evidence is the stored rows, the sources that still give them, and the notices in the versions that are kept.
"""

import ast
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from topicflow.errors import InputError, TopicflowError
from topicflow.notices import without_notices
from topicflow.pipeline.rows import RowSet, as_row
from topicflow.pipeline.stages.ingest.file_log import NO_FILE, FileEntry, log_path
from topicflow.readers.columns import column_key
from topicflow.readers.compression import format_suffix, open_bytes
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.finding import InputFile
from topicflow.readers.formats import PROSE_READERS
from topicflow.readers.ids import with_ids
from topicflow.readers.layouts import Layout, LayoutMemory
from topicflow.readers.limits import CHUNK_SIZE
from topicflow.readers.recordings import RECORDING_SUFFIXES
from topicflow.readers.rejects import collect_rejects
from topicflow.readers.sources import list_files, read_file
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source

# How release 0.1 announced its choices.
_ENCODING_NOTICE = re.compile(r" is not UTF-8; reading it as ([\w-]+)\.")
_TEXT_COLUMN_NOTICE = re.compile(r": using column ('.*'|\".*\") as the text\.")

# What it read most files as. It announced any other choice.
_USUAL_ENCODINGS = ("utf-8", "cp1252")

# Formats that say what their encoding is.
_BINARY_SUFFIXES = {".parquet", ".xlsx", ".xlsm", ".sqlite", ".sqlite3", ".db", ".docx", ".pdf"}

# Starts each run of Japanese in ISO-2022-JP, whose bytes are otherwise valid UTF-8.
_ESCAPE = "\x1b"

# A file's layout and encoding are worked out from this many rows, which bounds the cost for a large one.
_ROWS_TO_RECOGNISE = 5000


class ReleasedEncodings:
    """Finds the encoding that release 0.1 read a file in, where today's detector would choose another."""

    def __init__(self, rows: RowSet, log: Sequence[FileEntry]) -> None:
        self._rows = rows
        self._logged = [entry.encoding for entry in log if entry.encoding]

    def to_keep(self, file: InputFile, settings: InputSettings, layouts: Sequence[Layout] = ()) -> str | None:
        """Return the encoding that gives more of the stored rows than the detected one does, if there is one."""
        if settings.encoding or settings.rules != 1 or not _encoding_is_open(file.path):
            return None
        best = None
        most_evidence = self._evidence(file, settings, layouts)
        for encoding in self._candidates:
            evidence = self._evidence(file, settings.model_copy(update={"encoding": encoding}), layouts)
            if evidence > most_evidence:
                best = encoding
                most_evidence = evidence
        return best

    @cached_property
    def _candidates(self) -> list[str]:
        announced = []
        for manifest in self._rows.folder.versions.readable():
            announced.extend(_ENCODING_NOTICE.findall("\n".join(manifest.notices)))
        return list(dict.fromkeys([*self._logged, *announced, *_USUAL_ENCODINGS]))

    def _evidence(self, file: InputFile, settings: InputSettings, layouts: Sequence[Layout]) -> int:
        """Count the stored texts, rows and column names that these settings give, of those that are not plain ASCII."""
        evidence = 0
        memory = LayoutMemory(layouts)
        for document in _trial_reading(file, settings, memory, _shows_encoding):
            stored = self._rows.stored.get(document.id)
            if stored is None:
                continue
            row = as_row(document)
            if stored.content == row["content"] and not _is_plain(document.id + document.text):
                evidence += 1
            if stored.digest == row["digest"] and not _is_plain(row["meta"]):
                evidence += 1
        if layouts and any(not _is_plain("".join(layout.text)) for layout in memory.found):
            evidence += 1
        return evidence


def recall_file_log(rows: RowSet, current: Manifest, sources: Sequence[Source]) -> list[FileEntry]:
    """Return the log that release 0.1 would have kept, as far as it can be told. Only `sources` are looked into."""
    encodings = ReleasedEncodings(rows, [])
    log: list[FileEntry] = []
    is_complete = len(sources) == len(current.sources)
    for source in sources:
        settings = InputSettings(**source.settings)
        try:
            with without_notices():
                files = list_files(list(map(Path, source.paths)), settings, current.source_paths)
        except InputError:
            is_complete = False
            continue
        tables = [file for file in files if settings.format or format_suffix(file.path) not in PROSE_READERS]
        entries = [_recognised(file, settings, rows, encodings) for file in tables]
        log.extend(entry for entry in entries if entry)
        is_complete = is_complete and bool(files) and None not in entries
    if not is_complete:
        # A file that has since been replaced or removed left only traces.
        recognised = {(layout.text, layout.id) for entry in log for layout in entry.layouts}
        traced = [
            layout for layout in _traced_layouts(rows.folder, current) if (layout.text, layout.id) not in recognised
        ]
        log.append(FileEntry(NO_FILE, traced))
    return log


def _recognised(
    file: InputFile, settings: InputSettings, rows: RowSet, encodings: ReleasedEncodings
) -> FileEntry | None:
    """Return a file's entry if it still gives some of the stored rows, which shows that it was read this way."""
    encoding = encodings.to_keep(file, settings)
    if encoding:
        settings = settings.model_copy(update={"encoding": encoding})
    memory = LayoutMemory()
    for document in _trial_reading(file, settings, memory):
        stored = rows.stored.get(document.id)
        if stored and stored.content == as_row(document)["content"] and stored.date == document.date:
            return FileEntry(log_path(file.path), list(dict.fromkeys(memory.found)), encoding=encoding)
    return None


def _trial_reading(
    file: InputFile, settings: InputSettings, memory: LayoutMemory, is_wanted: Callable[[Document], bool] | None = None
) -> list[Document]:
    """Return a file's first wanted documents, up to any fault in it, and tell the user nothing."""
    documents: list[Document] = []
    if file.path.is_file():
        with without_notices(), collect_rejects(), suppress(TopicflowError):
            documents.extend(islice(filter(is_wanted, read_file(file, settings, memory)), _ROWS_TO_RECOGNISE))
    return documents


@dataclass(frozen=True)
class _Trace:
    """What a stored row shows of its table's columns."""

    has_id: bool
    has_date: bool


def _traced_layouts(folder: ProjectFolder, current: Manifest) -> list[Layout]:
    """Return the layouts that the stored rows, settings and notices point to. They have no date order."""
    all_settings = [InputSettings(**source.settings) for source in current.sources]
    texts = [tuple(map(column_key, settings.text)) for settings in all_settings if settings.text]
    if len(texts) < len(all_settings):
        texts.extend(_announced_text_columns(folder))
    layouts = []
    for trace, text, settings in product(dict.fromkeys(_traces(folder, current)), dict.fromkeys(texts), all_settings):
        id_column = column_key(settings.id or "id") if trace.has_id else None
        date_column = column_key(settings.date or "date") if trace.has_date else None
        layouts.append(Layout(text, id_column, date_column))
    return list(dict.fromkeys(layouts))


def _announced_text_columns(folder: ProjectFolder) -> Iterator[tuple[str, ...]]:
    """Yield the text column of each version that read rows. It was announced unless it was named `text`."""
    for manifest in folder.versions.readable():
        if manifest.counts.get("added") or manifest.counts.get("updated"):
            quoted_names = _TEXT_COLUMN_NOTICE.findall("\n".join(manifest.notices)) or [repr("text")]
            for quoted_name in quoted_names:
                with suppress(SyntaxError, ValueError):
                    yield (column_key(ast.literal_eval(quoted_name)),)


def _traces(folder: ProjectFolder, current: Manifest) -> Iterator[_Trace]:
    """Yield a trace of the first and the last row of each shard, unless it is a file of prose or a part of one."""
    for shard in current.shards:
        live_rows = shard.live_rows()
        table = folder.read_table(shard.rows, ["id", "text", "date", "meta"]).take([live_rows[0], live_rows[-1]])
        for row in table.to_pylist():
            if list(json.loads(row["meta"])) != ["file"]:
                (derived,) = with_ids([Document("", row["text"], row["date"])], InputSettings())
                yield _Trace(has_id=not row["id"].startswith(derived.id), has_date=row["date"] is not None)


def _encoding_is_open(path: Path) -> bool:
    """Return whether two detectors could differ on a file: it holds text, and that is not plainly UTF-8."""
    if format_suffix(path) in (*_BINARY_SUFFIXES, *RECORDING_SUFFIXES) or not path.is_file():
        return False
    try:
        with io.TextIOWrapper(open_bytes(path), "utf-8") as file:
            while chunk := file.read(CHUNK_SIZE):
                if _ESCAPE in chunk:
                    return True
    except UnicodeDecodeError:
        return True
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        pass  # Reading the file will report this.
    return False


def _shows_encoding(document: Document) -> bool:
    """Return whether a document would be another in another encoding."""
    return not _is_plain(document.id + document.text + json.dumps(document.meta, ensure_ascii=False))


def _is_plain(text: str) -> bool:
    """Return whether a text is the same in any encoding."""
    return text.isascii() and _ESCAPE not in text
