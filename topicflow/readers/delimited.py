"""CSV and its relatives: any usual separator, with or without title rows above the header."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from topicflow.errors import ConfigError, InputError
from topicflow.readers.decoding import format_suffix, open_text, without_fence
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import filled, header_index, records_from_grid
from topicflow.readers.limits import RECORD_CHARACTERS, read_lines

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 300
_limit_lock = threading.Lock()


def read_delimited(path: Path, settings: InputSettings) -> Iterator[Record]:
    if settings.delimiter is not None and len(settings.delimiter) != 1:
        raise ConfigError(f"input.delimiter is {settings.delimiter!r}. Give one character.")
    with open_text(path, settings.encoding) as file:
        lines = without_fence(read_lines(path, file))
        head = list(islice(lines, _SAMPLE_LINES))
        declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
        if declared:
            head[0] = "\n"
        separator = settings.delimiter or (declared[1] if declared else _sniff(head, format_suffix(path)))
        yield from records_from_grid(
            path, _rows(path, chain(head, lines), separator, _is_padded(head, separator)), settings
        )


def _rows(path: Path, lines: Iterable[str], separator: str, padded: bool) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=padded)
    while True:
        place = f"line {reader.line_num + 1}"
        try:
            row = _next_row(reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, {place}: a quoted field is not closed properly ({error}). "
                'Put the whole field in quotes, and write each quote inside it twice ("").'
            ) from None
        if row is None:
            return
        yield place, row


def _is_padded(head: list[str], separator: str) -> bool:
    """Whether a space follows the separators, as in "id, text", so that it is not part of the values."""
    lines = [line for line in head if separator in line]
    return bool(lines) and separator != " " and all(line.partition(separator)[2].startswith(" ") for line in lines[:5])


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """The csv module's limit on a field is small and process-wide, so it is raised for one row at a time."""
    with _limit_lock:
        limit = csv.field_size_limit(RECORD_CHARACTERS)
        try:
            return next(reader, None)
        finally:
            csv.field_size_limit(limit)


def _sniff(head: list[str], suffix: str) -> str:
    """The separator that gives a header of several columns and the most rows of that width."""

    def evidence(separator: str) -> tuple[float, int]:
        reader = csv.reader(io.StringIO("".join(head), newline=""), delimiter=separator)
        rows = [row for row in iter(lambda: _next_row(reader), None) if filled(row)]
        if not rows:
            return 0, 0
        top = header_index(rows, set())
        width = len(rows[top])
        widths = Counter(len(row) for row in rows[top:])
        # Commas in the prose of a one-column file also make rows of equal width, but not from the first row on.
        return (widths[width] / len(rows), width) if width > 1 else (0, 0)

    candidates = "\t,;|" if suffix in (".tsv", ".tab") else _SEPARATORS
    return max(candidates, key=evidence)
