"""Convert one source's records to documents: pick out the text, date and metadata, and give each an id.

A row with no id gets a derived one, which is a hash of its text and date.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, islice
from typing import Any

from topicflow.readers.choosing import Columns
from topicflow.readers.columns import column_key, repeats_of
from topicflow.readers.dates import standard_spelling
from topicflow.readers.document import (
    MAX_NESTING,
    Document,
    InputSettings,
    Record,
    as_json_value,
    as_text,
    is_blank,
    nests_too_deeply,
)
from topicflow.readers.layouts import LayoutMemory
from topicflow.readers.mending import mended
from topicflow.readers.opening import MAX_RECORD_CHARACTERS, too_long_error
from topicflow.readers.paths import OR, path_below, value_at, values_at, without
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.rich_text import without_styling
from topicflow.support.files import fingerprint

# The columns are chosen from this many records: enough to meet sparse columns, and few enough to hold in memory.
_SAMPLE_RECORDS = 1000

# A table's rows have one set of columns, and JSON records seldom have more than a few.
_CACHED_HEADERS = 64

# 16 hex digits are 64 bits, so a collision is unlikely among many millions of rows. Projects store these ids, so a
# change would make every row look new.
_DERIVED_ID_LENGTH = 16

_DERIVED_ID = re.compile(rf"[0-9a-f]{{{_DERIVED_ID_LENGTH}}}(-\d+)?")


def documents_from_records(
    source: str,
    records: Iterable[Record],
    settings: InputSettings,
    memory: LayoutMemory | None = None,
    *,
    keep_empty: bool = False,
) -> Iterator[Document]:
    """Return a document for each record of one source, in order. Only a sample is read before they are asked for.

    Wholly empty records are dropped, unless `keep_empty`. That is for lists and DataFrames, whose callers match
    results to rows by position. `memory` holds the layouts of a project's earlier tables.
    """
    memory = memory or LayoutMemory()
    records = _with_json_values(source, records, settings, keep_empty)
    sample = list(islice(records, _SAMPLE_RECORDS))
    if not sample:
        return iter([])
    columns = memory.choose_columns(source, sample, settings)
    documents = _documents(source, chain(sample, records), columns, settings, keep_empty)
    # Ids come first, so that no change to the mending can give a row another.
    return map(mended, with_ids(memory.with_iso_dates(documents, settings), settings))


def _with_json_values(
    source: str, records: Iterable[Record], settings: InputSettings, keep_empty: bool
) -> Iterator[Record]:
    """Yield the records with only values that JSON can hold. One that nests too deeply to convert is a bad row."""
    for place, fields, faults in records:
        if not _is_plain(fields):
            if nests_too_deeply(fields):
                reason = f"the record nests over {MAX_NESTING} deep. Flatten or remove it."
                refuse_or_skip(BadRow(source, place, reason), settings)
                continue
            fields = as_json_value(fields)
        record = Record(place, fields, faults)
        if keep_empty or faults or not _is_empty(record):
            yield record


def _is_plain(fields: dict[str, Any]) -> bool:
    """Tell quickly whether a record has only ASCII strings, as most have, and so needs no converting."""
    try:
        return "".join([*fields, *fields.values()]).isascii()
    except TypeError:
        return False


def _documents(
    source: str, records: Iterable[Record], columns: Columns, settings: InputSettings, keep_empty: bool
) -> Iterator[Document]:
    """Yield a document for each record, and refuse or skip those that cannot make one."""
    for record in records:
        try:
            _check_faults(source, columns, record)
            if keep_empty or not _is_empty(record):
                yield _build_document(source, columns, record)
        except BadRow as error:
            refuse_or_skip(error, settings)


def _check_faults(source: str, columns: Columns, record: Record) -> None:
    """Raise BadRow if the cell with the record's text, id or date could not be read."""
    for name, reason in record.faults.items():
        if column_key(name) in (*columns.text, *OR.join(columns.text).split(OR), columns.id, columns.date):
            raise BadRow(source, record.place, reason)


def _is_empty(record: Record) -> bool:
    return all(map(is_blank, record.fields.values()))


def _build_document(source: str, columns: Columns, record: Record) -> Document:
    """Make a document of a record. Its date is not yet in ISO 8601, and its id may be empty."""
    names, text_keys = _names_and_text_keys(tuple(record.fields), tuple(columns.text))
    meta = _metadata(record.fields, names, [*text_keys, columns.id, columns.date], columns.keep)

    def cell(key: str) -> Any:
        return record.fields[names[key]] if key in names else value_at(record.fields, key)

    document = Document(
        id=as_text(cell(columns.id)).strip(),
        text="",
        date=standard_spelling(as_text(cell(columns.date)).strip()),
        meta=meta,
        source=source,
        place=record.place,
    )
    text_values = [value for key in text_keys for value in _texts(record.fields, names, key, columns.placeholders)]
    if isinstance(meta.get("units"), list) and all(is_blank(value) for value in text_values):
        _move_units_out_of_meta(document)
    elif any(isinstance(value, list | dict) for value in text_values):
        reason = (
            "the text is a list or an object. Give a string, or a list under `units`, "
            "or name a field within it, as in --text COLUMN.FIELD."
        )
        raise BadRow(source, record.place, reason)
    else:
        document.text = _join_text_columns(text_values)
    if len(document.text) > MAX_RECORD_CHARACTERS:
        raise too_long_error(f"{source}, {record.place}", MAX_RECORD_CHARACTERS)
    return document


@lru_cache(maxsize=_CACHED_HEADERS)
def _names_and_text_keys(header: tuple[str, ...], text_columns: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """Return a record's column names by their keys, and the keys of its text columns with any repeats of those."""
    names: dict[str, str] = {}
    for name in header:
        # Of two columns such as "Text" and "text", the second is metadata.
        names.setdefault(column_key(name), name)
    return names, [key for first in text_columns for key in (first, *repeats_of(first, names))]


def _texts(fields: dict[str, Any], names: dict[str, str], key: str, placeholders: tuple[str, ...]) -> list[Any]:
    """Return the text in a column, or the texts at a path. A placeholder is no text, so an alternative is tried."""
    values: list[Any] = []
    for path in [key] if key in names else key.split(OR):
        found = [fields[names[path]]] if path in names else values_at(fields, path)
        values = [without_styling(value) for value in found]
        if placeholders:
            values = [value for value in values if as_text(value).strip() not in placeholders]
        if not all(map(is_blank, values)):
            break
    return values


def _metadata(fields: dict[str, Any], names: dict[str, str], used: list[str], keep: tuple[str, ...]) -> dict[str, Any]:
    """Return the fields that are not used, or are kept. The fields beside a nested one become columns of their own."""
    meta = dict(fields)
    opened = []
    for path in (path for key in used for path in ([key] if key in names else key.split(OR)) if path not in keep):
        if path in names:
            meta.pop(names[path], None)
        elif "." in path:
            opened += [name for name in meta if path_below(name, path)]
            meta = without(meta, path)
    for name in opened:
        if isinstance(meta.get(name), dict):
            meta |= {f"{name}.{field}": value for field, value in meta.pop(name).items()}
    return meta


def _join_text_columns(values: list[Any]) -> str:
    """Join several columns as paragraphs, leaving out blank ones. A single column is kept exactly as it is."""
    if len(values) == 1:
        return as_text(values[0])
    return "\n\n".join(as_text(value) for value in values if not is_blank(value))


def _move_units_out_of_meta(document: Document) -> None:
    """Set a pre-split document's text, unit offsets, speakers and times from its `units` and the lists beside it."""
    _check_units(document)
    units = document.meta.pop("units")
    speakers = document.meta.pop("speakers", None)

    document.text = "\n".join(units)
    lengths_with_newline = [len(unit) + 1 for unit in units[:-1]]
    document.unit_starts = list(accumulate(lengths_with_newline, initial=0))
    if speakers:
        document.speakers = [as_text(speaker) or None for speaker in speakers]
    document.start_seconds = _as_seconds(document.meta.pop("start_seconds", None))
    document.end_seconds = _as_seconds(document.meta.pop("end_seconds", None))


def _check_units(document: Document) -> None:
    """Raise BadRow unless the units are strings, and any speakers and times have one valid entry for each."""
    units = document.meta["units"]
    if not all(isinstance(unit, str) for unit in units):
        raise BadRow(document.source, document.place, "`units` must be a list of strings.")

    for name in ("speakers", "start_seconds", "end_seconds"):
        values = document.meta.get(name)
        has_one_per_unit = isinstance(values, list) and len(values) == len(units)
        if values is not None and not has_one_per_unit:
            reason = f"`{name}` must be a list with one entry for each of the {len(units)} units."
            raise BadRow(document.source, document.place, reason)

    for name in ("start_seconds", "end_seconds"):
        times = document.meta.get(name) or []
        if not all(time is None or isinstance(time, int | float) for time in times):
            raise BadRow(document.source, document.place, "`start_seconds` and `end_seconds` must hold numbers.")


def _as_seconds(times: list[float | None] | None) -> list[float | None] | None:
    """Return the times as floats, keeping gaps, or None if there are no times."""
    if not times:
        return None
    return [None if time is None else float(time) for time in times]


def with_ids(documents: Iterable[Document], settings: InputSettings) -> Iterator[Document]:
    """Yield the documents, deriving an id for each that has none and refusing or skipping repeated ids.

    A derived id depends on the text, the date and how often the two have occurred, and not on the row's position.
    `Waves` carries the count on from one source to the next.
    """
    occurrences: Counter[str] = Counter()
    first_places: dict[str, str] = {}
    for document in documents:
        if not document.id:
            digest = _content_digest(document)
            occurrences[digest] += 1
            document.id = derived_id(digest, occurrences[digest])
            document.id_is_derived = True
        elif document.id not in first_places:
            first_places[document.id] = document.place
        elif settings.repeated_ids == "error":
            reason = (
                f"duplicate id {document.id!r}, first seen at {first_places[document.id]}. Name a column of unique ids "
                "with --id, or keep the last row of each with --set input.repeated_ids=last."
            )
            refuse_or_skip(BadRow(document.source, document.place, reason), settings)
            continue
        yield document


def derived_id(digest: str, occurrence: int) -> str:
    """Return the id of the first, second or later row with one text and date."""
    return digest if occurrence == 1 else f"{digest}-{occurrence}"


def digest_of(row_id: str) -> str:
    """Return the part of a derived id that all rows with its text and date share."""
    return row_id[:_DERIVED_ID_LENGTH]


def looks_derived(row_id: str) -> bool:
    """Tell whether an id has the form of a derived one."""
    return bool(_DERIVED_ID.fullmatch(row_id))


def _content_digest(document: Document) -> str:
    """Hash a document's text and date, ignoring what saving a file again may change: spaces and accents' encoding."""
    composed = unicodedata.normalize("NFC", document.text)
    normalized = " ".join(composed.split())
    return fingerprint(normalized, document.date)[:_DERIVED_ID_LENGTH]
