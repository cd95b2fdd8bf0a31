"""Reading CSV and its relatives: any usual separator, with or without title rows above the header."""

import csv
import io
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from topicflow.errors import ConfigError, InputError
from topicflow.readers.compression import format_suffix
from topicflow.readers.decoding import open_text
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import GridRow, count_filled, find_header, records_from_grid
from topicflow.readers.limits import MAX_RECORD_CHARACTERS, read_lines
from topicflow.readers.plain_text import without_code_fence

# The separators that are tried. The first wins a tie.
_CSV_SEPARATORS = ",;\t|"

# The same, for a file whose suffix promises tabs.
_TSV_SEPARATORS = "\t,;|"

# Excel lets a first line such as "sep=;" name the separator.
_SEPARATOR_DECLARATION = re.compile(r'"?sep=(?P<separator>.)"?\s*')

# The separator is detected from this many lines: enough to get past title rows and fields of many lines.
_SAMPLE_LINES = 300

# This many lines must have a space after the separator. In the header alone, or in one row, it could be chance.
_PADDING_SAMPLE_LINES = 5

# Held while the csv module's process-wide limit on a field's size is raised.
_field_limit_lock = threading.Lock()


class _SeparatorScore(NamedTuple):
    """How well a separator fits a file. Scores compare field by field, and higher is better."""

    share_of_rows_matching_header: float
    n_columns: int


def read_delimited(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of a CSV or TSV file."""
    if settings.delimiter is not None and len(settings.delimiter) != 1:
        raise ConfigError(f"input.delimiter is {settings.delimiter!r}. Give one character.")
    with open_text(path, settings.encoding) as file:
        lines = without_code_fence(read_lines(path, file))
        head = list(islice(lines, _SAMPLE_LINES))

        separator = settings.delimiter
        declaration = _SEPARATOR_DECLARATION.fullmatch(head[0]) if head else None
        if declaration:
            separator = separator or declaration["separator"]
            head[0] = "\n"  # Blanked, not removed, so that line numbers stay right.
        if not separator:
            separator = _detect_separator(head, format_suffix(path))

        rows = _parse_rows(path, chain(head, lines), separator, is_padded=_is_padded(head, separator))
        yield from records_from_grid(path, rows, settings)


def _parse_rows(path: Path, lines: Iterable[str], separator: str, *, is_padded: bool) -> Iterator[GridRow]:
    """Yield each row with the line on which it starts. Raise InputError for a badly quoted field."""
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=is_padded)
    while True:
        place = f"line {reader.line_num + 1}"
        try:
            cells = _next_row(reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, {place}: a quoted field is not closed properly ({error}). "
                'Put the whole field in quotes, and write each quote inside it twice ("").'
            ) from None
        if cells is None:
            return
        yield GridRow(place, cells)


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """Return a CSV reader's next row, even if its fields are very long, or None at the end.

    The csv module's limit on a field is small and process-wide, so it is raised for one row at a time.
    """
    with _field_limit_lock:
        previous_limit = csv.field_size_limit(MAX_RECORD_CHARACTERS)
        try:
            return next(reader, None)
        finally:
            csv.field_size_limit(previous_limit)


def _is_padded(head: list[str], separator: str) -> bool:
    """Tell whether a space follows the separators, as in "id, text", so that it is not part of the values."""
    lines = [line for line in head if separator in line]
    if not lines or separator == " ":
        return False
    second_fields = [line.partition(separator)[2] for line in lines[:_PADDING_SAMPLE_LINES]]
    return all(field.startswith(" ") for field in second_fields)


def _detect_separator(head: list[str], suffix: str) -> str:
    """Return the separator that gives a header of several columns and the most rows of that width."""
    candidates = _TSV_SEPARATORS if suffix in (".tsv", ".tab") else _CSV_SEPARATORS
    return max(candidates, key=lambda separator: _score_separator(head, separator))


def _score_separator(head: list[str], separator: str) -> _SeparatorScore:
    """Measure how regular a table the first lines make with this separator."""
    reader = csv.reader(io.StringIO("".join(head), newline=""), delimiter=separator)
    rows = []
    while (row := _next_row(reader)) is not None:
        if count_filled(row):
            rows.append(row)
    if not rows:
        return _SeparatorScore(0, 0)

    header_index = find_header(rows, expected_keys=set())
    n_columns = len(rows[header_index])
    # Commas in the prose of a one-column file also make rows of equal width, but not from the header on.
    if n_columns == 1:
        return _SeparatorScore(0, 0)
    matching_rows = [row for row in rows[header_index:] if len(row) == n_columns]
    return _SeparatorScore(len(matching_rows) / len(rows), n_columns)
