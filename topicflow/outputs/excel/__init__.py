"""Writing Excel workbooks, with typed columns, a frozen header and filters."""

import io
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError, TopicflowError
from topicflow.outputs.excel.cells import Cell, typed_cells
from topicflow.outputs.excel.text import escape_xml, with_long_texts_continued

# Excel's limit on the rows of a sheet.
_MAX_ROWS = 1_048_576

# Columns of ours that hold names or text, even where each looks like a number.
_TEXT_COLUMNS = {"id", "text", "name", "topic_name", "keywords", "period", "quote"}

# In characters. A wider column pushes the others off a laptop's screen.
_MAX_COLUMN_WIDTH = 60

# In characters: room for the filter's button beside a heading.
_FILTER_BUTTON_WIDTH = 4

# The first screens of a sheet are enough to choose a column's width.
_ROWS_FOR_WIDTH = 200

_SHEET_END = b"</worksheet>"

# A sheet's values, by the heading of their column.
Columns = dict[str, list[Any]]


def write_workbook(sheets: Mapping[str, Columns], path: Path) -> None:
    """Write a workbook with these sheets, which are keyed by their titles."""
    for title, columns in sheets.items():
        _check_length(title, columns)
    content = _workbook_bytes(sheets)
    if content is None:
        raise TopicflowError(
            f"{tempfile.gettempdir()}: the workbook's sheets could not be written in this temporary folder, which is "
            "probably full. Free some space there, or set TMPDIR to another folder."
        )
    path.write_bytes(content)


def _workbook_bytes(sheets: Mapping[str, Columns]) -> bytes | None:
    """Return the workbook, or None if the temporary files in which openpyxl builds its sheets could not be written."""
    from lxml.etree import SerialisationError
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    try:
        for title, columns in sheets.items():
            _fill_sheet(book.create_sheet(title), columns)
        for sheet in book.worksheets:
            sheet.close()
            # lxml does not report a failure of its last write.
            with Path(sheet._writer.out).open("rb") as file:
                file.seek(-len(_SHEET_END), io.SEEK_END)
                if file.read() != _SHEET_END:
                    raise OSError("cut short")
    except (OSError, SerialisationError):
        # Streams that were left open would each print a traceback as they are collected.
        for sheet in book.worksheets:
            for stream in (sheet._rows, sheet._writer):
                with suppress(OSError, SerialisationError, StopIteration):
                    if stream is not None:
                        stream.close()
        return None
    # Saved to memory first: a write that fails inside openpyxl leaves a zip file that raises again as it is collected.
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def _check_length(title: str, columns: Columns) -> None:
    """Refuse a sheet that Excel would cut short."""
    n_rows = 1 + max(map(len, columns.values()), default=0)
    if n_rows > _MAX_ROWS:
        raise ConfigError(
            f"Excel holds at most {_MAX_ROWS:,} rows, and {title} has {n_rows:,}. Export that table with --format csv."
        )


def _fill_sheet(sheet: Any, columns: Columns) -> None:
    """Write the header and the rows of one sheet."""
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    typed = {}
    for heading, values in columns.items():
        typed[heading] = typed_cells(values, as_text=heading in _TEXT_COLUMNS)
    typed = with_long_texts_continued(typed)
    rows = list(zip(*typed.values(), strict=True))

    # A write-only sheet takes its layout before its first row.
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(typed))}{len(rows) + 1}"
    for number, (heading, cells) in enumerate(typed.items(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = _column_width(heading, cells)

    header = [_sheet_cell(sheet, Cell(heading)) for heading in typed]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for row in rows:
        sheet.append([_sheet_cell(sheet, cell) for cell in row])


def _column_width(heading: str, cells: list[Cell]) -> int:
    """Return a width that shows the heading and the first values whole, where that is not too wide."""
    lengths = [len(str(cell.value)) for cell in cells[:_ROWS_FOR_WIDTH]]
    return min(_MAX_COLUMN_WIDTH, max([len(heading), *lengths]) + _FILTER_BUTTON_WIDTH)


def _sheet_cell(sheet: Any, cell: Cell) -> Any:
    """Turn a cell into openpyxl's. Text is typed as text, so it is never run as a formula."""
    from openpyxl.cell import WriteOnlyCell

    if isinstance(cell.value, str):
        written = WriteOnlyCell(sheet, escape_xml(cell.value))
        written.data_type = "s"
        if not cell.value[:1].isalpha():
            # Without this flag, editing the cell would turn `=A1` into a formula and `007` into 7.
            written.quotePrefix = True
        return written
    written = WriteOnlyCell(sheet, cell.value)
    if cell.number_format:
        written.number_format = cell.number_format
    return written
