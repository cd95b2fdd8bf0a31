"""Excel workbooks."""

import datetime
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.decoding import open_seekable
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import choose_tables, filled, records_from_grid
from topicflow.readers.limits import check_archive
from topicflow.readers.rejects import BadRow, refuse_or_skip

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_excel(path: Path, settings: InputSettings) -> Iterator[Record]:
    try:
        with open_seekable(path) as file:
            check_archive(path, file)
            # One view has each formula's stored result, and the other shows where the formulas are.
            results, formulas = (_workbook(file, results) for results in (True, False))
            heads = {sheet.title: _head(sheet) for sheet in results.worksheets}
            hidden = {sheet.title for sheet in results.worksheets if sheet.sheet_state != "visible"}
            usable = {name: cells for name, cells in heads.items() if cells and (name not in hidden or settings.table)}
            for name in choose_tables(path, "sheet", usable, settings):
                rows = _rows(path, results[name], formulas[name], f"sheet {name!r}, " * (len(heads) > 1), settings)
                yield from records_from_grid(path, rows, settings, ragged=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(
            f"{path}: not a readable Excel file ({error}). Open it, remove any password, and save it as .xlsx."
        ) from None


def _workbook(file: Any, results: bool) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not data.
        book = load_workbook(file, read_only=True, data_only=results, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    return book


def _head(sheet: Any) -> list[Any]:
    rows = islice(filter(filled, sheet.iter_rows(values_only=True)), 30)
    return [cell for row in rows for cell in row if cell is not None]


def _rows(path: Path, results: Any, formulas: Any, sheet: str, settings: InputSettings) -> Iterator[tuple[str, list]]:
    for number, (row, typed) in enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=False), 1):
        place = f"{sheet}row {number}"
        # A formula whose result is an empty text is stored with the type "str".
        lacking = [
            b for a, b in zip(row, typed, strict=False) if b.data_type == "f" and a.value is None and a.data_type == "n"
        ]
        if lacking:
            reason = (
                f"cell {lacking[0].coordinate} is a formula with no stored result. Open the file in Excel and save it."
            )
            refuse_or_skip(BadRow(path, place, reason), settings)
        else:
            yield place, [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if type(value) in (int, float) and value == int(value) and re.fullmatch("00+", cell.number_format or ""):
        return str(int(value)).zfill(len(cell.number_format))  # The user sees, and means, 007.
    return value
