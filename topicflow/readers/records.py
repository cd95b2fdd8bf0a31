"""From one source's records to documents with ids, dates and metadata."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, islice
from typing import Any, TypeVar

from topicflow.hashing import fingerprint
from topicflow.readers import limits
from topicflow.readers.columns import UNIT_FIELDS, Columns, choose_columns
from topicflow.readers.dates import with_iso_dates
from topicflow.readers.document import Document, InputSettings, Record
from topicflow.readers.grid import plain_name
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.values import as_text, is_blank, plain

T = TypeVar("T")
_SAMPLE = 1000


def documents_from(
    source: str, records: Iterable[Record], settings: InputSettings, *, keep_empty: bool = False
) -> Iterator[Document]:
    """`keep_empty` is for lists and DataFrames, whose callers match results to rows by position."""
    cleaned = _each(partial(_cleaned, source), records, settings)
    rows = (record for record in cleaned if keep_empty or not all(map(is_blank, record.fields.values())))
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        return
    columns = choose_columns(source, sample, settings)
    documents = _each(lambda record: _document(source, record, columns), chain(sample, rows), settings)
    yield from _with_ids(with_iso_dates(documents, settings), settings)


def _each(convert: Callable[[Record], T], records: Iterable[Record], settings: InputSettings) -> Iterator[T]:
    for record in records:
        try:
            yield convert(record)
        except BadRow as error:
            refuse_or_skip(error, settings)


def _cleaned(source: str, record: Record) -> Record:
    if limits.nests_too_deeply(record.fields):
        raise BadRow(source, record.place, f"the record nests over {limits.NESTING} deep. Flatten or remove it.")
    return Record(record.place, plain(record.fields))


def _document(source: str, record: Record, columns: Columns) -> Document:
    used: dict[str, Any] = {}
    meta = {}
    for name, value in record.fields.items():
        key = plain_name(name)
        if key not in used and (key in columns.text or key in (columns.id, columns.date)):
            used[key] = value
        else:
            meta[name] = value
    parts = [used.get(name) for name in columns.text]
    document = Document(
        id=as_text(used.get(columns.id)).strip(),
        text="",
        date=as_text(used.get(columns.date)).strip(),
        meta=meta,
        source=source,
        place=record.place,
    )
    if isinstance(meta.get("units"), list) and all(map(is_blank, parts)):
        _take_units(document)
    elif any(isinstance(part, list | dict) for part in parts):
        raise BadRow(source, record.place, "the text is a list or an object. Give a string, or a list under `units`.")
    else:
        document.text = "\n\n".join(as_text(part) for part in parts if len(parts) == 1 or not is_blank(part))
    if len(document.text) > limits.RECORD_CHARACTERS:
        raise limits.too_long(f"{source}, {record.place}", limits.RECORD_CHARACTERS)
    return document


def _take_units(document: Document) -> None:
    units, speakers, times, ends = (document.meta.pop(name, None) for name in UNIT_FIELDS)
    where = document.source, document.place
    if not all(isinstance(unit, str) for unit in units):
        raise BadRow(*where, "`units` must be a list of strings.")
    for name, values in {"speakers": speakers, "start_seconds": times, "end_seconds": ends}.items():
        if values is not None and (not isinstance(values, list) or len(values) != len(units)):
            raise BadRow(*where, f"`{name}` must be a list with one entry for each of the {len(units)} units.")
    if not all(time is None or isinstance(time, int | float) for time in [*(times or []), *(ends or [])]):
        raise BadRow(*where, "`start_seconds` and `end_seconds` must hold numbers.")
    document.text = "\n".join(units)
    document.unit_starts = list(accumulate((len(unit) + 1 for unit in units[:-1]), initial=0))
    document.speakers = [as_text(speaker) or None for speaker in speakers] if speakers else None
    document.start_seconds, document.end_seconds = (
        [None if time is None else float(time) for time in values] if values else None for values in (times, ends)
    )


def _as_it_reads(text: str) -> str:
    """Saving a file again may change its line ends, spaces and accents' code points, and must not change its ids."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _with_ids(documents: Iterable[Document], settings: InputSettings) -> Iterator[Document]:
    occurrences: Counter[str] = Counter()
    places: dict[str, str] = {}
    for document in documents:
        if not document.id:
            content = fingerprint(_as_it_reads(document.text), document.date)[:16]
            occurrences[content] += 1
            document.id_is_derived = True
            document.id = content if occurrences[content] == 1 else f"{content}-{occurrences[content]}"
        elif document.id in places and settings.repeated_ids == "error":
            reason = (
                f"duplicate id {document.id!r}, first seen at {places[document.id]}. Name a column of unique ids "
                "with --id, or keep the last row of each with --set input.repeated_ids=last."
            )
            refuse_or_skip(BadRow(document.source, document.place, reason), settings)
            continue
        else:
            places[document.id] = document.place
        yield document
