"""Writing a table as JSON Lines, JSON, CSV, TSV, Parquet or Excel. A user's text never becomes a formula."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import ConfigError
from topicflow.outputs import excel
from topicflow.outputs.suffixes import choose_format
from topicflow.outputs.tables import Rows
from topicflow.written import check_output, replacing

# The starts of a cell that make a spreadsheet run it, with their full-width forms.
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")

# A negative number starts like a formula, but is harmless.
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")

# JSON allows these raw, but many readers take them for line ends, and terminals for control codes.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")

# The fields of an item in the `examples` column of the topics table.
_EXAMPLE_KEYS = {"id", "start", "end", "text"}


def check_table_file(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before slow work, a file to which a table cannot be written."""
    if choose_format(None, path) == "npy":
        raise ConfigError(f"{path}: only a matrix can be written as npy. End the name with .jsonl, .csv or .xlsx.")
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
        file.write(_as_json(row) + "\n")


def write_text_table(table: Rows, file: IO[str], format_name: str, *, for_excel: bool) -> None:
    """Write a table as jsonl, json, csv or tsv. `for_excel` is as for `write_csv`."""
    if format_name == "jsonl":
        write_json_lines(table.rows, file)
    elif format_name == "json":
        file.write("[")
        for number, row in enumerate(table.rows):
            file.write((",\n" if number else "\n") + _as_json(row))
        file.write("\n]\n")
    else:
        write_csv(table, file, for_excel=for_excel, delimiter="\t" if format_name == "tsv" else ",")


def write_csv(table: Rows, file: IO[str], *, for_excel: bool = True, delimiter: str = ",") -> None:
    """Write a table as CSV.

    `for_excel` adds the byte-order mark that Excel needs to read UTF-8. A pipe is better off without it.
    """
    if for_excel:
        file.write("\ufeff")
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(_escape_formula(name) for name in table.columns)
    for row in table.rows:
        writer.writerow(_escape_formula(cell) for cell in _cells(row, table.columns))


def _write_in_place(table: Rows, path: Path, format_name: str) -> None:
    """Write a table straight to `path`, with the writer of its format."""
    if format_name == "parquet":
        _write_parquet(table, path)
        return
    # Appending keeps what a redirected /dev/stdout already holds. Any other path is a new scratch file.
    with path.open("a", encoding="utf-8", newline="") as file:
        write_text_table(table, file, format_name, for_excel=True)


def _as_json(row: dict) -> str:
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(row, ensure_ascii=False))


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
