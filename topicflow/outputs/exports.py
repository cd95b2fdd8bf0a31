"""Writing a table as JSON Lines, CSV, Parquet or Excel. A user's text never becomes a formula."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import ConfigError, suggest
from topicflow.outputs import excel
from topicflow.outputs.tables import Rows
from topicflow.written import check_output, replacing

FORMATS = ("jsonl", "csv", "parquet", "xlsx", "npy")
_BINARY_FORMATS = ("parquet", "xlsx", "npy")

# The starts of a cell that make a spreadsheet run it, with their full-width forms.
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")

# A negative number starts like a formula, but is harmless.
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")

# JSON allows these raw, but many readers take them for line ends, and terminals for control codes.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")

# The fields of an item in the `examples` column of the topics table.
_EXAMPLE_KEYS = {"id", "start", "end", "text"}


def choose_format(wanted: str | None, path: Path | None) -> str:
    """Return the format asked for, or else the one that the file's name implies, or else JSON Lines."""
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    implied = suffix if suffix in FORMATS else "jsonl"
    chosen = wanted or implied
    if chosen not in FORMATS:
        raise ConfigError(f"There is no format {chosen!r}. {suggest(chosen, FORMATS)}")
    if path is None and chosen in _BINARY_FORMATS:
        raise ConfigError(f"{chosen} is a binary format, so it needs a file. Add -o FILE.")
    return chosen


def check_table_file(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before slow work, a file to which a table cannot be written."""
    choose_format(None, path)
    check_output(path, inputs)


def write_file(table: Rows, path: Path, format_name: str, *, title: str = "Sheet") -> None:
    """Write a table to a file, which is replaced in one atomic step. `title` names the sheet of an Excel file."""
    if format_name == "xlsx":
        write_sheets({title: table}, path)
        return
    with replacing(path) as target:
        _write_in_place(table, target, format_name)


def write_sheets(tables: Mapping[str, Rows], path: Path) -> None:
    """Write tables as the sheets of one Excel file, which is replaced in one atomic step."""
    sheets = {title: _sheet_columns(table) for title, table in tables.items()}
    with replacing(path) as target:
        excel.write_workbook(sheets, target)


def write_json_lines(rows: Iterable[dict], file: IO[str]) -> None:
    """Write each row as one line of JSON."""
    for row in rows:
        line = json.dumps(row, ensure_ascii=False)
        line = _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
        file.write(line + "\n")


def write_csv(table: Rows, file: IO[str], *, for_excel: bool = True) -> None:
    """Write a table as CSV.

    `for_excel` adds the byte-order mark that Excel needs to read UTF-8. A pipe is better off without it.
    """
    if for_excel:
        file.write("\ufeff")
    writer = csv.writer(file)
    writer.writerow(_escape_formula(name) for name in table.columns)
    for row in table.rows:
        writer.writerow(_escape_formula(cell) for cell in _cells(row, table.columns))


def _write_in_place(table: Rows, path: Path, format_name: str) -> None:
    """Write a table straight to `path`, with the writer of its format."""
    if format_name == "jsonl":
        with path.open("w", encoding="utf-8", newline="") as file:
            write_json_lines(table.rows, file)
    elif format_name == "csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(table, file)
    else:
        _write_parquet(table, path)


def _sheet_columns(table: Rows) -> excel.Columns:
    """Return a table's values as spreadsheet cells, column by column."""
    columns: excel.Columns = {name: [] for name in table.columns}
    for row in table.rows:
        for name, values in columns.items():
            values.append(_flatten(row.get(name)))
    return columns


def _cells(row: dict, columns: list[str]) -> list:
    """Return a row's values as spreadsheet cells, in the order of the columns."""
    return [_flatten(row.get(name)) for name in columns]


def _flatten(value: Any) -> Any:
    """Turn a list or an object into one readable cell. Other values pass through."""
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return ", ".join(value)
        if all(_is_example(item) for item in value):
            return " | ".join(item["text"] for item in value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value


def _is_example(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == _EXAMPLE_KEYS


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _write_parquet(table: Rows, path: Path) -> None:
    rows = list(table.rows)
    columns = {}
    for name in table.columns:
        values = [row.get(name) for row in rows]
        columns[name] = _parquet_column(values)
    # Given a path, Arrow deletes it after a failed write, even if it is a device or a pipe.
    with path.open("wb") as file:
        pq.write_table(pa.table(columns), file)


def _parquet_column(values: list) -> pa.Array:
    """Build a typed column, or a column of text where the values have no one Parquet type."""
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _text_column(values)
    # Arrow has a type for an empty object, but Parquet does not.
    if "struct<>" in str(array.type):
        return _text_column(values)
    return array


def _text_column(values: list) -> pa.Array:
    """Build a column of strings, in which other values are written as JSON."""
    texts = []
    for value in values:
        if value is None or isinstance(value, str):
            texts.append(value)
        else:
            texts.append(json.dumps(value, ensure_ascii=False))
    return pa.array(texts)
