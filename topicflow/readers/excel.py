"""Read Excel workbooks with openpyxl, each cell as the user sees it.

Quicker readers give no number formats or formulas, so they read an id shown as 007 as 7, and a formula that was never
calculated as an empty text.
"""

import datetime
import io
import re
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

from topicflow.errors import InputError
from topicflow.readers.columns import choose_tables
from topicflow.readers.dates import format_iso
from topicflow.readers.document import InputSettings, Record, is_filled
from topicflow.readers.grid import HEADER_SEARCH_ROWS, GridRow, records_from_grid
from topicflow.readers.opening import check_archive_size, open_seekable
from topicflow.support.notices import notify

# A Strict Open XML workbook differs from the usual kind, which alone openpyxl reads, in these namespaces.
_USUAL_NAMESPACES = {
    b'"http://purl.oclc.org/ooxml/spreadsheetml/': b'"http://schemas.openxmlformats.org/spreadsheetml/2006/',
    b'"http://purl.oclc.org/ooxml/officeDocument/': b'"http://schemas.openxmlformats.org/officeDocument/2006/',
}

_UNCALCULATED_REMEDY = "Open the file in Excel and save it."

# Excel writes a character that XML cannot hold as its code: a carriage return is "_x000D_".
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")

# A number format such as "000", which shows 7 as 007.
_ZERO_PADDED_FORMAT = re.compile("00+")


def read_excel(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of the workbook's chosen sheets."""
    try:
        with open_seekable(path) as file:
            check_archive_size(path, file)
            workbook = _load_workbook(file)
            for name in choose_tables(path, "sheet", _candidate_sheets(path, workbook, settings), settings):
                place_prefix = f"sheet {name!r}, " if len(workbook.worksheets) > 1 else ""
                rows = _grid_rows(path, workbook[name], place_prefix)
                yield from records_from_grid(path, rows, settings, allow_extra_cells=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(
            f"{path}: not a readable Excel file ({error}). Open it, remove any password, and save it as .xlsx."
        ) from None


def _load_workbook(file: IO[bytes]) -> Any:
    """Open a workbook, without reading its sheets yet."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not data.
        workbook = load_workbook(_with_usual_namespaces(file), read_only=True, keep_links=False)
    if not workbook.sheetnames:
        raise ValueError("no sheet was found")
    return workbook


def _with_usual_namespaces(file: IO[bytes]) -> IO[bytes]:
    """Return a Strict Open XML workbook as one of the usual kind, and any other as it is."""
    with zipfile.ZipFile(file) as archive:
        relationships = [archive.read(name) for name in archive.namelist() if name.endswith(".rels")]
        if not any(strict in part for strict in _USUAL_NAMESPACES for part in relationships):
            return file
        converted = io.BytesIO()
        with zipfile.ZipFile(converted, "w") as target:
            for name in archive.namelist():
                part = archive.read(name)
                for strict, usual in _USUAL_NAMESPACES.items():
                    part = part.replace(strict, usual)
                target.writestr(name, part)
    return converted


def _candidate_sheets(path: Path, workbook: Any, settings: InputSettings) -> dict[str, list[Any]]:
    """Map each sheet that has rows to its top cells. Hidden sheets count only when `input.table` is set."""
    candidates = {}
    hidden_names = []
    for sheet in workbook.worksheets:
        top_rows = _sheet_rows(sheet, limit=HEADER_SEARCH_ROWS)
        cells = [cell for row in top_rows for cell in row.values.values() if is_filled(cell)]
        if cells and (sheet.sheet_state == "visible" or settings.table):
            candidates[sheet.title] = cells
        elif cells:
            hidden_names.append(sheet.title)
    if hidden_names and not candidates:
        notify(f"{path}: only hidden sheets have rows, such as {hidden_names[0]!r}. input.table names one to read.")
    return candidates


def _grid_rows(path: Path, sheet: Any, place_prefix: str) -> Iterator[GridRow]:
    """Yield a sheet's rows. A formula that was never calculated is an empty cell, with a fault."""
    rows = _sheet_rows(sheet)
    uncalculated = [coordinate for row in rows for coordinate in row.uncalculated.values()]
    if uncalculated:
        notify(
            f"{path}: {len(uncalculated)} formula(s), from {place_prefix}cell {uncalculated[0]} on, have no stored "
            f"result and count as empty. {_UNCALCULATED_REMEDY}"
        )
    for row in rows:
        faults = {}
        for column, coordinate in row.uncalculated.items():
            faults[column] = f"cell {coordinate} is a formula with no stored result. {_UNCALCULATED_REMEDY}"
        yield GridRow(f"{place_prefix}row {row.number}", row.cells(), faults)


@dataclass
class _SheetRow:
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


def _sheet_rows(sheet: Any, limit: int | None = None) -> list[_SheetRow]:
    """Return the rows of a read-only sheet that are not empty, or the first `limit` of them.

    An error such as #N/A is an empty cell, and a merged cell gives its value to each of its rows.
    """
    with sheet._get_source() as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not data.
        parser = _sheet_parser(sheet, source)
        all_rows = (_sheet_row(sheet, number, cells) for number, cells in parser.parse())
        rows = list(islice((row for row in all_rows if row.values or row.uncalculated), limit))
    if parser.merged_cells:
        _fill_merged_cells(rows, parser.merged_cells.mergeCell)
    return rows


def _sheet_parser(sheet: Any, source: IO[bytes]) -> Any:
    """Return openpyxl's parser of a sheet's XML, made to mark each formula that has no stored result.

    Its public rows leave out merged ranges, show either a formula or its result, and are padded to the last styled
    cell. The parser beneath them has none of these faults.
    """
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            # A formula whose result is an empty text has no value either, but is stored with the type "str".
            has_no_result = cell["value"] is None and cell["data_type"] == "n"
            if has_no_result and element.find(FORMULA_TAG) is not None:
                cell["data_type"] = "f"
            return cell

    workbook = sheet.parent
    return Parser(
        source,
        sheet._shared_strings,
        data_only=True,
        epoch=workbook.epoch,
        date_formats=workbook._date_formats,
        timedelta_formats=workbook._timedelta_formats,
    )


def _sheet_row(sheet: Any, number: int, cells: list[dict[str, Any]]) -> _SheetRow:
    from openpyxl.cell.read_only import ReadOnlyCell

    row = _SheetRow(number)
    for fields in cells:
        cell = ReadOnlyCell(sheet, **fields)
        if cell.data_type == "f":
            row.uncalculated[cell.column - 1] = cell.coordinate
        elif cell.value is not None and cell.data_type != "e":
            row.values[cell.column - 1] = _displayed_value(cell)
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


def _fill_merged_cells(rows: list[_SheetRow], merged_ranges: list[Any]) -> None:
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
