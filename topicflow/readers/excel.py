"""Reading Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.compression import open_seekable
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.grid import HEADER_SEARCH_ROWS, GridRow, records_from_grid
from topicflow.readers.limits import check_archive_size
from topicflow.readers.rejects import BadRow, refuse_or_skip
from topicflow.readers.tables import choose_tables
from topicflow.readers.values import is_filled

# A Strict Open XML workbook differs from the usual kind, which alone openpyxl reads, in these namespaces.
_USUAL_NAMESPACES = {
    b'"http://purl.oclc.org/ooxml/spreadsheetml/': b'"http://schemas.openxmlformats.org/spreadsheetml/2006/',
    b'"http://purl.oclc.org/ooxml/officeDocument/': b'"http://schemas.openxmlformats.org/officeDocument/2006/',
}

_UNCALCULATED_REMEDY = "Open the file in Excel and save it."


def read_excel(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each row of the workbook's chosen sheets."""
    try:
        with open_seekable(path) as file:
            check_archive_size(path, file)
            workbook = _load_workbook(file)
            for name in choose_tables(path, "sheet", _candidate_sheets(path, workbook, settings), settings):
                place_prefix = f"sheet {name!r}, " if len(workbook.worksheets) > 1 else ""
                rows = _grid_rows(path, workbook[name], place_prefix, settings)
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
    from topicflow.readers.sheet_cells import sheet_rows

    candidates = {}
    hidden_names = []
    for sheet in workbook.worksheets:
        top_rows = sheet_rows(sheet, limit=HEADER_SEARCH_ROWS)
        cells = [cell for row in top_rows for cell in row.values.values() if is_filled(cell)]
        if cells and (sheet.sheet_state == "visible" or settings.table):
            candidates[sheet.title] = cells
        elif cells:
            hidden_names.append(sheet.title)
    if hidden_names and not candidates:
        notify(f"{path}: only hidden sheets have rows, such as {hidden_names[0]!r}. input.table names one to read.")
    return candidates


def _grid_rows(path: Path, sheet: Any, place_prefix: str, settings: InputSettings) -> Iterator[GridRow]:
    """Yield a sheet's rows. A formula that was never calculated is an empty cell, with a fault."""
    from topicflow.readers.sheet_cells import sheet_rows

    rows = sheet_rows(sheet, as_stored=settings.has_first_rules)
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
        place = f"{place_prefix}row {row.number}"
        if faults and settings.has_first_rules and settings.bad_rows == "skip":
            # Release 0.1 skipped such a row whatever the column, so its projects lack it.
            refuse_or_skip(BadRow(path, place, faults[min(faults)]), settings)
        else:
            yield GridRow(place, row.cells(), faults)
