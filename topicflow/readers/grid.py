"""Turning rows of cells, from a CSV file or a sheet, into records. The header may lie under title rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from topicflow.notices import notify
from topicflow.readers.columns import column_key, distinct_column_names
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.summary_rows import is_totals_row, is_units_row
from topicflow.readers.survey_headers import count_extra_header_rows
from topicflow.readers.values import is_filled

# The header is looked for in this many rows. Looking further would risk passing over data as title rows.
HEADER_SEARCH_ROWS = 30

# A row's usual number of filled cells is taken from this many rows, so that data rows outnumber title rows.
_SAMPLE_ROWS = 200

# A header fills at least this share of a usual row's cells. It is below 1 because some columns have no name.
_MIN_HEADER_FILL = 0.6

# A row with one filled cell is a title, unless the table has only one column.
_MIN_HEADER_CELLS = 2

# A digit or a closing colon marks a cell such as "Exported on:" or "2024-03-04", rather than a column's name.
_NOT_A_COLUMN_NAME = re.compile(r"\d|:\s*$")


@dataclass(frozen=True)
class GridRow:
    """A row of cells, and its place in the file, such as "line 4"."""

    place: str
    cells: list[Any]
    # Why a cell could not be read, by its position.
    faults: dict[int, str] = field(default_factory=dict)


def count_filled(cells: Sequence[Any]) -> int:
    """Count the cells that hold more than white space."""
    return sum(1 for cell in cells if is_filled(cell))


def find_header(rows: Sequence[Sequence[Any]], expected_keys: set[str]) -> int:
    """Return the index of the header among a table's first rows, of which there must be at least one.

    It is the first row that names `text` or an expected column, or else the first about as full as the usual row.
    """
    first_full = _first_full_row(rows)
    # The first full row may still be a title, such as "Exported on:, 2024-03-04". The next one is then tried too.
    # So may a lone cell above a wider row, in a table whose rows are mostly empty.
    widths = [count_filled(row) for row in rows[first_full : first_full + 2]]
    may_be_title = (widths[0] == 1 and widths[-1] > 1) or not _looks_like_column_names(rows[first_full])
    last_candidate = first_full + 1 if may_be_title else first_full
    n_candidates = min(last_candidate + 1, HEADER_SEARCH_ROWS)
    text_keys = expected_keys | {"text"}
    for index, row in enumerate(rows[:n_candidates]):
        if any(column_key(cell) in text_keys for cell in row):
            return index
    return first_full if first_full < HEADER_SEARCH_ROWS else 0


def records_from_grid(
    path: Path, rows: Iterable[GridRow], settings: InputSettings, *, allow_extra_cells: bool = False
) -> Iterator[Record]:
    """Find the header, and yield a record for each row under it that is not empty.

    A filled cell past the header's end makes a bad row. With `allow_extra_cells`, it goes in an unnamed column.
    """
    filled_rows = (row for row in rows if row.faults or count_filled(row.cells))
    head = list(islice(filled_rows, _SAMPLE_ROWS))
    if not head:
        return
    text_keys = {column_key(name) for name in settings.text}
    header_index = find_header([row.cells for row in head], text_keys)
    header = head[header_index]
    if header_index > 0:
        notify(f"{path}: the header is at {header.place}; passed over {header_index} title row(s) above it.")

    names = distinct_column_names(header.cells)
    body = head[header_index + 1 :]
    if settings.has_first_rules:
        rows = (row for row in chain(body, filled_rows) if row.cells != header.cells)
    else:
        rows = _data_rows(path, header, body, filled_rows)
    for row in rows:
        extra_cells = row.cells[len(header.cells) :]
        if count_filled(extra_cells) and not allow_extra_cells:
            reason = (
                f"{len(row.cells)} fields, but the header ({header.place}) has {len(header.cells)}. "
                "Put quotes around text that holds a comma or other separator, or use --set input.delimiter=CHAR."
            )
            refuse_or_skip(BadRow(path, row.place, reason), settings)
            continue
        if len(row.cells) > len(names):
            unnamed_columns = [None] * len(extra_cells)
            names = distinct_column_names(header.cells + unnamed_columns)
        faults = {names[position]: reason for position, reason in row.faults.items() if position < len(names)}
        yield Record(row.place, _named_cells(names, header.cells, row.cells), faults)


def _data_rows(path: Path, header: GridRow, sample: list[GridRow], rest: Iterator[GridRow]) -> Iterator[GridRow]:
    """Yield the rows under a header, which are `sample` and then `rest`, without further headers and final totals."""
    sample_cells = [row.cells for row in sample]
    n_extra_headers = count_extra_header_rows(header.cells, sample_cells)
    if sample and not n_extra_headers and is_units_row(sample_cells[0], sample_cells[1:]):
        n_extra_headers = 1
    if n_extra_headers:
        notify(f"{path}: passed over {n_extra_headers} more header row(s), from {sample[0].place}.")

    # Exports that were joined end to end repeat their headers further down.
    headers = [header.cells, *sample_cells[:n_extra_headers]]
    rows = (row for row in chain(sample, rest) if row.cells not in headers)
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    if is_totals_row(last.cells):
        notify(f"{path}: passed over the totals at {last.place}.")
    else:
        yield last


def _first_full_row(rows: Sequence[Sequence[Any]]) -> int:
    """Return the index of the first row that has about as many filled cells as is usual in the table."""
    filled_counts = [count_filled(row) for row in rows]
    usual_count, _ = Counter(count for count in filled_counts if count).most_common(1)[0]
    required_count = max(_MIN_HEADER_CELLS, _MIN_HEADER_FILL * usual_count)
    required_count = min(required_count, usual_count)
    return next(index for index, count in enumerate(filled_counts) if count >= required_count)


def _looks_like_column_names(row: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and cell.strip() and not _NOT_A_COLUMN_NAME.search(cell) for cell in row)


def _named_cells(names: list[str], header: list[Any], cells: list[Any]) -> dict[str, Any]:
    """Map column names to a row's cells, leaving out the empty cells of columns that have no header."""
    fields = {}
    for name, header_cell, cell in zip_longest(names, header, cells):
        if is_filled(header_cell) or is_filled(cell):
            fields[name] = cell
    return fields
