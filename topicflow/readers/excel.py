"""Reading Excel workbooks."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from topicflow.errors import InputError
from topicflow.readers.compression import open_seekable
from topicflow.readers.dates import format_iso
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import HEADER_SEARCH_ROWS, GridRow, count_filled, records_from_grid
from topicflow.readers.limits import check_archive_size
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.tables import choose_tables

# Excel writes a character that XML cannot hold as its code: a carriage return is "_x000D_".
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")

# A number format such as "000", which shows 7 as 007.
_ZERO_PADDED_FORMAT = re.compile("00+")


def read_excel(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of the workbook's chosen sheets."""
    try:
        with open_seekable(path) as file:
            check_archive_size(path, file)
            # One view has each formula's stored result, and the other shows where the formulas are.
            values = _load_workbook(file, data_only=True)
            formulas = _load_workbook(file, data_only=False)
            for name in choose_tables(path, "sheet", _candidate_sheets(values, settings), settings):
                place_prefix = f"sheet {name!r}, " if len(values.worksheets) > 1 else ""
                rows = _sheet_rows(path, values[name], formulas[name], place_prefix, settings)
                yield from records_from_grid(path, rows, settings, allow_extra_cells=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(
            f"{path}: not a readable Excel file ({error}). Open it, remove any password, and save it as .xlsx."
        ) from None


def _load_workbook(file: IO[bytes], *, data_only: bool) -> Any:
    """Open a workbook for streaming. With `data_only`, a formula's cell holds its stored result."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not data.
        workbook = load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    return workbook


def _candidate_sheets(workbook: Any, settings: InputSettings) -> dict[str, list[Any]]:
    """Map each sheet that has rows to its top cells. Hidden sheets count only when `input.table` is set."""
    candidates = {}
    for sheet in workbook.worksheets:
        cells = _top_cells(sheet)
        if cells and (sheet.sheet_state == "visible" or settings.table):
            candidates[sheet.title] = cells
    return candidates


def _top_cells(sheet: Any) -> list[Any]:
    """Return the values in the rows among which the header may be."""
    filled_rows = (row for row in sheet.iter_rows(values_only=True) if count_filled(row))
    cells: list[Any] = []
    for row in islice(filled_rows, HEADER_SEARCH_ROWS):
        cells.extend(cell for cell in row if cell is not None)
    return cells


def _sheet_rows(
    path: Path, value_sheet: Any, formula_sheet: Any, place_prefix: str, settings: InputSettings
) -> Iterator[GridRow]:
    """Yield a sheet's rows, and refuse or skip those with a formula that was never calculated."""
    row_pairs = zip(value_sheet.iter_rows(), formula_sheet.iter_rows(), strict=False)
    for number, (value_row, formula_row) in enumerate(row_pairs, 1):
        place = f"{place_prefix}row {number}"
        coordinate = _find_uncalculated_formula(value_row, formula_row)
        if coordinate:
            reason = f"cell {coordinate} is a formula with no stored result. Open the file in Excel and save it."
            refuse_or_skip(BadRow(path, place, reason), settings)
        else:
            yield GridRow(place, [_displayed_value(cell) for cell in value_row])


def _find_uncalculated_formula(value_row: Sequence[Any], formula_row: Sequence[Any]) -> str | None:
    """Return the coordinate, such as "A2", of the row's first formula that has no stored result."""
    for value_cell, formula_cell in zip(value_row, formula_row, strict=False):
        is_formula = formula_cell.data_type == "f"
        # A formula whose result is an empty text has no value either, but is stored with the type "str".
        if is_formula and value_cell.value is None and value_cell.data_type == "n":
            return formula_cell.coordinate
    return None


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
