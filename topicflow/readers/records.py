"""From one source's records to documents with ids, dates and metadata."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from typing import Any

from topicflow.errors import InputError
from topicflow.hashing import fingerprint
from topicflow.readers.columns import UNIT_FIELDS, Columns, choose_columns
from topicflow.readers.dates import with_iso_dates
from topicflow.readers.document import Document, InputSettings, Record
from topicflow.readers.grid import plain_name
from topicflow.readers.values import as_text, is_blank, plain

_SAMPLE = 1000


def documents_from(
    source: str, records: Iterable[Record], settings: InputSettings, *, keep_empty: bool = False
) -> Iterator[Document]:
    """`keep_empty` is for lists and DataFrames, whose callers match results to rows by position."""
    cleaned = (Record(place, plain(fields)) for place, fields in records)
    rows = (record for record in cleaned if keep_empty or not all(map(is_blank, record.fields.values())))
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        return
    columns = choose_columns(source, sample, settings)
    documents = (_document(source, record, columns) for record in chain(sample, rows))
    yield from _with_ids(with_iso_dates(documents, settings.date_order), settings.repeated_ids == "last")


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
        raise InputError(
            f"{source}, {record.place}: the text is a list or an object. Give a string, or a list under `units`."
        )
    else:
        document.text = "\n\n".join(as_text(part) for part in parts if len(parts) == 1 or not is_blank(part))
    return document


def _take_units(document: Document) -> None:
    units, speakers, times = (document.meta.pop(name, None) for name in UNIT_FIELDS)
    where = f"{document.source}, {document.place}"
    if not all(isinstance(unit, str) for unit in units):
        raise InputError(f"{where}: `units` must be a list of strings.")
    for name, values in {"speakers": speakers, "start_seconds": times}.items():
        if values is not None and (not isinstance(values, list) or len(values) != len(units)):
            raise InputError(f"{where}: `{name}` must be a list with one entry for each of the {len(units)} units.")
    if times and not all(time is None or isinstance(time, int | float) for time in times):
        raise InputError(f"{where}: `start_seconds` must hold numbers.")
    document.text = "\n".join(units)
    document.unit_starts = list(accumulate((len(unit) + 1 for unit in units[:-1]), initial=0))
    document.speakers = [as_text(speaker) or None for speaker in speakers] if speakers else None
    document.start_seconds = [None if time is None else float(time) for time in times] if times else None


def _with_ids(documents: Iterable[Document], allow_repeats: bool) -> Iterator[Document]:
    occurrences: Counter[str] = Counter()
    places: dict[str, str] = {}
    for document in documents:
        if not document.id:
            content = fingerprint(document.text, document.date)[:16]
            occurrences[content] += 1
            document.id_is_derived = True
            document.id = content if occurrences[content] == 1 else f"{content}-{occurrences[content]}"
        elif document.id in places and not allow_repeats:
            raise InputError(
                f"{document.source}, {document.place}: duplicate id {document.id!r}, first seen at "
                f"{places[document.id]}. Name a column of unique ids with --id, "
                "or keep the last row of each with --set input.repeated_ids=last."
            )
        else:
            places[document.id] = document.place
        yield document
