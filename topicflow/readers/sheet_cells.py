"""Reading the cells of one Excel sheet as the user sees them.

openpyxl's public rows leave out merged ranges, show either a formula or its result, and are padded to the last styled
cell. The parser beneath them has none of these faults, so this module alone uses it.
"""

import datetime
import re
import warnings
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from topicflow.readers.dates import format_iso

# Excel writes a character that XML cannot hold as its code: a carriage return is "_x000D_".
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")

# A number format such as "000", which shows 7 as 007.
_ZERO_PADDED_FORMAT = re.compile("00+")


@dataclass
class SheetRow:
    """A row of a sheet that is not empty. Columns are numbered from 0.

    Attributes:
        number: Its number, as Excel shows it.
        values: The value of each filled cell, by column.
        uncalculated: The coordinate, such as "A2", of each formula that has no stored result, by column.
    """

    number: int
    values: dict[int, Any] = field(default_factory=dict)
    uncalculated: dict[int, str] = field(default_factory=dict)

    def cells(self) -> list[Any]:
        """Return the values in order, up to the last."""
        cells = [None] * (max(self.values, default=-1) + 1)
        for column, value in self.values.items():
            cells[column] = value
        return cells


class _Parser(WorkSheetParser):
    """Gives each cell's stored value, and whether a formula should have given it one."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        # A formula whose result is an empty text has no value either, but is stored with the type "str".
        has_no_result = cell["value"] is None and cell["data_type"] == "n"
        if has_no_result and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def sheet_rows(sheet: Any, *, as_stored: bool = False, limit: int | None = None) -> list[SheetRow]:
    """Return the rows of a read-only sheet that are not empty, or the first `limit` of them.

    Unless `as_stored`, an error such as #N/A is an empty cell, and a merged cell gives its value to each of its rows.
    """
    workbook = sheet.parent
    with sheet._get_source() as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not data.
        parser = _Parser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        all_rows = (_sheet_row(sheet, number, cells, as_stored) for number, cells in parser.parse())
        rows = list(islice((row for row in all_rows if row.values or row.uncalculated), limit))
    if parser.merged_cells and not as_stored:
        _fill_merged_cells(rows, parser.merged_cells.mergeCell)
    return rows


def _sheet_row(sheet: Any, number: int, cells: list[dict[str, Any]], keep_errors: bool) -> SheetRow:
    row = SheetRow(number)
    for cell in cells:
        column = cell["column"] - 1
        is_error = cell["data_type"] == "e"
        if cell["data_type"] == "f":
            row.uncalculated[column] = f"{get_column_letter(cell['column'])}{number}"
        elif cell["value"] is not None and (keep_errors or not is_error):
            row.values[column] = _displayed_value(ReadOnlyCell(sheet, **cell))
    return row


def _displayed_value(cell: Any) -> Any:
    """Return a cell's value as the user sees it: text unescaped, dates in ISO 8601, and leading zeros kept."""
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.datetime):
        return format_iso(value)
    is_whole_number = type(value) in (int, float) and value == int(value)
    if is_whole_number and _ZERO_PADDED_FORMAT.fullmatch(cell.number_format or ""):
        return str(int(value)).zfill(len(cell.number_format))
    return value


def _fill_merged_cells(rows: list[SheetRow], merged_ranges: list[Any]) -> None:
    """Copy each merged cell's value down its first column. Copied across, a title would look like a header."""
    numbers = [row.number for row in rows]
    rows_by_number = {row.number: row for row in rows}
    for merged in merged_ranges:
        column = merged.min_col - 1
        top = rows_by_number.get(merged.min_row)
        if top is None or column not in top.values:
            continue
        for row in rows[bisect_right(numbers, merged.min_row) : bisect_right(numbers, merged.max_row)]:
            row.values[column] = top.values[column]
