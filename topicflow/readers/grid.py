"""Turning rows of cells into records: finding the header under any title rows, and naming the columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.notices import notify
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.rejects import BadRow, refuse_or_skip

_HEADER_WITHIN = 30


def filled(row: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in row)


def plain_name(name: object) -> str:
    """A column name as it is compared: without case, or space around it."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


def header_index(rows: Sequence[Sequence[Any]], expected: set[str]) -> int:
    """The first row that names an expected column, or else the first one about as full as the rows below it."""
    usual = Counter(filled(row) for row in rows).most_common(1)[0][0]
    full = next(i for i, row in enumerate(rows) if filled(row) >= min(usual, max(2, 0.6 * usual)))
    for i, row in enumerate(rows[: min(full + 2, _HEADER_WITHIN)]):
        if (expected | {"text"}) & {plain_name(cell) for cell in row} and (i <= full or not _all_labels(rows[full])):
            return i
    return full if full < _HEADER_WITHIN else 0


def _all_labels(row: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and cell.strip() and not re.search(r"\d|:\s*$", cell) for cell in row)


def records_from_grid(
    path: Path, rows: Iterable[tuple[str, list[Any]]], settings: InputSettings, *, ragged: bool = False
) -> Iterator[Record]:
    """In a `ragged` grid, a cell past the header's end is in an unnamed column. In any other it is a fault."""
    remaining = ((place, row) for place, row in rows if filled(row))
    head = list(islice(remaining, 200))
    if not head:
        return
    top = header_index([row for _, row in head], {plain_name(name) for name in settings.text})
    header_place, header = head[top]
    if top:
        notify(f"{path}: the header is at {header_place}; passed over {top} title row(s) above it.")
    names = column_names(header)
    for place, row in chain(head[top + 1 :], remaining):
        if filled(row[len(header) :]) and not ragged:
            reason = (
                f"{len(row)} fields, but the header ({header_place}) has {len(header)}. "
                "Put quotes around text that holds a comma or other separator, or use --set input.delimiter=CHAR."
            )
            refuse_or_skip(BadRow(path, place, reason), settings)
        elif row != header:  # Exports that were joined end to end repeat their header.
            names = names if len(row) <= len(names) else column_names([*header, *[None] * (len(row) - len(header))])
            cells = zip_longest(names, row, header)
            yield Record(place, {name: cell for name, cell, label in cells if filled([label, cell])})


def choose_tables(path: Path, kind: str, headers: dict[str, list[Any]], settings: InputSettings) -> list[str]:
    """Which of a file's sheets or tables to read. `headers` has, for each, the cells that may name its columns."""
    if settings.table == "*" or (len(headers) < 2 and not settings.table):
        return list(headers)
    if settings.table:
        if named := [name for name in headers if plain_name(name) == plain_name(settings.table)]:
            return named[:1]
        raise InputError(f"{path}: there is no {kind} {settings.table!r} with rows. {suggest(settings.table, headers)}")
    wanted = {plain_name(name) for name in settings.text or ["text"]}
    fitting = [name for name, cells in headers.items() if wanted <= set(map(plain_name, cells))]
    if len(fitting) != 1:
        raise InputError(
            f"{path}: the text could be in the {kind} {' or '.join(map(repr, fitting or headers))}. "
            "Name one with --set input.table=NAME, or read all with --set input.table='*'."
        )
    notify(f"{path}: reading the {kind} {fitting[0]!r}, the one with the text column. input.table names another.")
    return fitting


def column_names(header: Iterable[Any]) -> list[str]:
    """Distinct names, so that no column hides another."""
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(str(cell).split()) if filled([cell]) else f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names.append(name)
    return names
