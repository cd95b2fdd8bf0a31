"""Read CSV and its relatives: any usual separator, with or without title rows above the header."""

import csv
import io
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.errors import ConfigError, InputError
from topicflow.readers.columns import column_key
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.grid import HEADER_SEARCH_ROWS, GridRow, count_filled, find_header, records_from_grid
from topicflow.readers.known_exports import recognise
from topicflow.readers.opening import CHUNK_SIZE, MAX_RECORD_CHARACTERS, format_suffix, open_text, read_lines
from topicflow.readers.plain_text import without_code_fence
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.speaker_lines import speaker_line_turns
from topicflow.support.notices import notify

# The separators that are tried. The first wins a tie.
_CSV_SEPARATORS = ",;\t|"

# The same, for a file whose suffix promises tabs.
_TSV_SEPARATORS = "\t,;|"

# Text seldom holds these, so programs that separate with them often do no quoting.
_UNQUOTED_SEPARATORS = "\t|"

# A header and two rows. Fewer lines with as many tabs each could be chance.
_MIN_TABLE_LINES = 3

# In a table, more than this share of the rows have the header's width. The rest are titles and footers.
_MIN_REGULAR_SHARE = 0.6

# A tab, or another separator with no space after it, which prose has.
_BARE_SEPARATOR = re.compile(r'\t|[,;|]"?[^\W\d]')

# A few words that start with a letter and are no sentence. A bullet, a number, a time and "Ann:" are none.
_COLUMN_NAME = re.compile(r"[^\W\d]\S*(?: \S+){0,3}(?<![.:!)])")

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

        dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": _is_padded(head, separator)}
        if separator in _UNQUOTED_SEPARATORS and _has_bare_quotes(path, file.encoding, head, dialect):
            notify(f"{path}: its fields are not quoted, so quotation marks are read as part of the text.")
            dialect["quoting"] = csv.QUOTE_NONE
        yield from _whole_records(path, chain(head, lines), dialect, settings)


def _whole_records(
    path: Path, lines: Iterable[str], dialect: dict[str, Any], settings: InputSettings
) -> Iterator[Record]:
    """Yield the records. A last row that alone lacks fields, and has no line end, is a bad row: it was cut off."""
    last_line = ""
    # Each line is noted as it passes, since the parser drops line ends.
    rows = _parse_rows(path, (last_line := line for line in lines), dialect)
    last = None
    others_are_whole: bool | None = None
    for record in records_from_grid(path, rows, settings):
        if last:
            others_are_whole = others_are_whole is not False and None not in last.fields.values()
            yield last
        last = record
    if last is None:
        return
    # A footer, such as "(120 rows)", has one field.
    n_fields = sum(value is not None for value in last.fields.values())
    if others_are_whole and 1 < n_fields < len(last.fields) and not last_line.endswith(("\n", "\r")):
        reason = (
            f"the file ends in the middle of this row, after {n_fields} of its {len(last.fields)} fields. "
            "Export or copy it again. If it is whole, end it with a line break."
        )
        refuse_or_skip(BadRow(path, last.place, reason), settings)
    else:
        yield last


def check_lone_header(path: Path, settings: InputSettings, known_texts: Sequence[Sequence[str]]) -> None:
    """Raise BadRow if a file with no rows holds something other than a known header, such as an error message."""
    with open_text(path, settings.encoding) as file:
        content = file.read(CHUNK_SIZE).strip()
    text_columns = [list(map(column_key, settings.text))] if settings.text else known_texts
    # Quotes are left out, since a header doubles them.
    words = column_key(content).replace('"', "")
    if re.search(r"\w", words) and not any(keys[0].replace('"', "") in words for keys in text_columns):
        reason = (
            f"there are no rows, and {content!r:.80} is not a header with the text column {text_columns[0][0]!r:.60}. "
            "If the export failed, repeat it or remove the file."
        )
        raise BadRow(path, "line 1", reason)


def is_table_in_text_file(path: Path, text: str, settings: InputSettings) -> bool:
    """Tell whether a `.txt` file is a table with the text column or a known header. Raise BadRow for another."""
    if settings.format or settings.split != "file" or settings.speaker_lines is True:
        return False
    head = list(islice(io.StringIO(text[:CHUNK_SIZE], newline=""), _SAMPLE_LINES))
    text_keys = {column_key(name) for name in settings.text or ["text"]}
    top = "".join(head[:HEADER_SEARCH_ROWS])
    # Most files are plainly prose, and need not be parsed.
    if not _BARE_SEPARATOR.search(top) and not any(key in column_key(top) for key in text_keys):
        return False
    separator = _detect_separator(head, ".tsv")
    rows = _sample_rows(head, separator)
    if not rows:
        return False
    header = rows[find_header(rows, text_keys)]
    is_regular = _score_separator(head, separator).share_of_rows_matching_header > _MIN_REGULAR_SHARE
    if recognise([dict.fromkeys(header)]):
        return True
    if not is_regular or count_filled(header) == 1:
        return False
    if text_keys.issubset(map(column_key, header)) and len(rows) > 1:
        notify(f"{path}: reading it as a table. --set input.format=txt reads it as one text.")
        return True
    has_header = all(_COLUMN_NAME.fullmatch(cell) for cell in header if cell)
    if has_header and len(rows) >= _MIN_TABLE_LINES and not speaker_line_turns(text, settings):
        suffix = "tsv" if separator == "\t" else "csv"
        reason = (
            f"this looks like a table. For its rows, name it .{suffix} or add --set input.format={suffix}. "
            "For one text, name it .md or add --set input.format=txt."
        )
        raise BadRow(path, WHOLE_FILE, reason)
    return False


def _has_bare_quotes(path: Path, encoding: str, head: list[str], dialect: dict[str, Any]) -> bool:
    """Tell whether a file does no quoting, from a quote that would break or join lines that are whole rows."""
    separator = dialect["delimiter"]
    rows = _sample_rows(head, separator)
    if not rows:
        return False
    n_separators = len(rows[find_header(rows, expected_keys=set())]) - 1
    row_lines: list[str] = []

    def remembered(lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            if line.strip():
                row_lines.append(line)
            yield line

    def are_whole_rows() -> bool:
        return all(line.count(separator) >= n_separators for line in row_lines)

    with open_text(path, encoding) as file:
        reader = csv.reader(remembered(read_lines(path, file)), strict=True, **dialect)
        try:
            while _next_row(reader) is not None:
                if len(row_lines) > 1 and n_separators and are_whole_rows():
                    return True
                row_lines.clear()
        except csv.Error:
            return are_whole_rows()
    return False


def _parse_rows(path: Path, lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[GridRow]:
    """Yield each row with the line on which it starts. Raise InputError for a badly quoted field."""
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        place = f"line {reader.line_num + 1}"
        try:
            cells = _next_row(reader)
        except csv.Error as error:
            # The csv module tells its errors apart only by their words.
            if "field limit" in str(error):
                raise InputError(
                    f"{path}, {place}: a cell is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. "
                    "Cut it into smaller records, or check that its closing quote is there."
                ) from None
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
    # Some programs leave the space out before a quoted field.
    return second_fields[0].startswith(" ") and all(field.startswith((" ", '"')) for field in second_fields)


def _detect_separator(head: list[str], suffix: str) -> str:
    """Return the separator that gives a header of several columns and the most rows of that width."""
    candidates = _TSV_SEPARATORS if suffix in (".tsv", ".tab") else _CSV_SEPARATORS
    return max(candidates, key=lambda separator: _score_separator(head, separator))


def _score_separator(head: list[str], separator: str) -> _SeparatorScore:
    """Measure how regular a table the first lines make with this separator."""
    rows = _sample_rows(head, separator)
    if not rows:
        return _SeparatorScore(0, 0)

    header_index = find_header(rows, expected_keys=set())
    header = rows[header_index]
    # Commas in the prose of a one-column file also make rows of equal width, but not from the header on.
    if len(header) == 1:
        return _SeparatorScore(0, 0)
    # A separator at the end of the header, or of the rows, makes no difference to the width.
    n_named = max(position for position, name in enumerate(header, 1) if name.strip())
    matching_rows = [row for row in rows[header_index:] if len(row) >= n_named and not count_filled(row[len(header) :])]
    return _SeparatorScore(len(matching_rows) / len(rows), len(header))


def _sample_rows(head: list[str], separator: str) -> list[list[str]]:
    """Return the rows that are not empty in a file's first lines, however badly they are quoted."""
    reader = csv.reader(io.StringIO("".join(head), newline=""), delimiter=separator)
    rows = []
    # A cell past the limit ends the sample. It is reported when the file is read.
    with suppress(csv.Error):
        while (row := _next_row(reader)) is not None:
            if count_filled(row):
                rows.append(row)
    return rows
