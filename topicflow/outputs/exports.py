"""Writing a table as JSON Lines, CSV, Parquet or Excel. A user's text never becomes a formula."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.errors import ConfigError, suggest
from topicflow.files import atomic
from topicflow.outputs.tables import Rows

FORMATS = ("jsonl", "csv", "parquet", "xlsx")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-\d+([.,]\d+)?")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767


def choose_format(wanted: str | None, path: Path | None) -> str:
    """The format asked for, or else the one that the file's name implies."""
    implied = path.suffix.lower()[1:] if path else ""
    chosen = wanted or (implied if implied in FORMATS else "jsonl")
    if chosen not in FORMATS:
        raise ConfigError(f"There is no format {chosen!r}. {suggest(chosen, FORMATS)}")
    if path is None and chosen in ("parquet", "xlsx"):
        raise ConfigError(f"{chosen} is a binary format, so it needs a file. Add -o FILE.")
    return chosen


def write_file(table: Rows, path: Path, format_name: str) -> None:
    if path.is_dir():
        raise ConfigError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not path.is_file():  # A device or a pipe must be written to, not replaced.
        return _write(table, path, format_name)
    with atomic(path.resolve()) as scratch:
        return _write(table, scratch, format_name)


def _write(table: Rows, path: Path, format_name: str) -> None:
    if format_name in ("jsonl", "csv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(table, file) if format_name == "csv" else write_json_lines(table.rows, file)
    else:
        (_write_parquet if format_name == "parquet" else _write_xlsx)(table, path)


def write_json_lines(rows: Iterable[dict], file: IO[str]) -> None:
    for row in rows:
        line = json.dumps(row, ensure_ascii=False)
        # JSON allows these raw, but many readers take them for line ends.
        file.write(re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")


def write_csv(table: Rows, file: IO[str], *, for_excel: bool = True) -> None:
    """Excel needs the byte-order mark to read UTF-8; a pipe is better off without it."""
    file.write("\ufeff" * for_excel)
    writer = csv.writer(file)
    writer.writerow(map(_defused, table.columns))
    writer.writerows([_defused(_flat(row.get(name))) for name in table.columns] for row in table.rows)


def _flat(value: Any) -> Any:
    """A list or an object as one readable cell."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, list) and all(isinstance(item, dict) and item.keys() == _EXAMPLE_KEYS for item in value):
        return " | ".join(item["text"] for item in value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


_EXAMPLE_KEYS = {"id", "start", "end", "text"}


def _defused(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def _write_parquet(table: Rows, path: Path) -> None:
    rows = list(table.rows)
    pq.write_table(pa.table({name: _column([row.get(name) for row in rows]) for name in table.columns}), path)


def _column(values: list) -> pa.Array:
    """Metadata of mixed types has no Parquet type, so it is written as text."""
    try:
        array = pa.array(values)
        if "struct<>" not in str(array.type):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values])


def _write_xlsx(table: Rows, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    lines = [table.columns, *([_flat(row.get(name)) for name in table.columns] for row in table.rows)]
    if len(lines) > _EXCEL_ROWS:
        raise ConfigError(f"Excel holds at most {_EXCEL_ROWS:,} rows, and this has {len(lines):,}. Use --format csv.")
    for number, line in enumerate(lines, 1):
        if any(isinstance(value, str) and len(_escaped(value)) > _EXCEL_CELL for value in line):
            raise ConfigError(f"Row {number} has a cell over Excel's {_EXCEL_CELL:,} characters. Use --format csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        # Excel keeps only 15 digits of a number.
        if not isinstance(value, str) and not (isinstance(value, int) and abs(value) >= 10**15):
            return value
        typed = WriteOnlyCell(sheet, _escaped(_defused(str(value))))
        typed.data_type = "s"
        return typed

    for line in lines:
        sheet.append([cell(value) for value in line])
    book.save(path)


def _escaped(text: str) -> str:
    """Excel's own spelling of the characters that XML cannot hold."""
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
