"""Writing Excel workbooks with XlsxWriter, with typed columns, a frozen header and filters.

A column holds numbers or dates only if every value survives that, and a long text is never cut short.
"""

import io
import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from topicflow.errors import ConfigError
from topicflow.support.notices import notify

# Excel's limit on the rows of a sheet.
MAX_ROWS = 1_048_576

# Columns of ours that hold names or text, even where each looks like a number.
_TEXT_COLUMNS = {"id", "text", "name", "topic_name", "keywords", "period", "quote"}

# In characters. A wider column pushes the others off a laptop's screen.
_MAX_COLUMN_WIDTH = 60

# In characters: room for the filter's button beside a heading.
_FILTER_BUTTON_WIDTH = 4

# In characters: room for one long word of a heading, which wraps.
_MENU_WIDTH = 14

# In characters. A form's text, four options and a menu fit across a laptop's screen.
_READING_WIDTH = 80
_OPTION_WIDTH = 22

# In points: a line of the default font, and Excel's limit.
_LINE_HEIGHT = 15
_MAX_ROW_HEIGHT = 409

# Excel's limits on a cell's hint.
_MAX_HINT_TITLE_LENGTH = 32
_MAX_HINT_LENGTH = 255

# The first screens of a sheet are enough to choose a column's width.
_ROWS_FOR_WIDTH = 200

# A sheet's values, by the heading of their column.
Columns = dict[str, list[Any]]

# A number with nothing that Excel would drop: no leading zero, plus sign, separator or exponent.
_PLAIN_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")

# Excel keeps this many digits of a number, and turns the rest into zeros.
_MAX_DIGITS = 15

# A day in ISO 8601, with or without a time. Python also takes `20240304`, which is as likely to be a number.
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")

# Excel has no dates before 1900, and counts a 29 February in that year.
_FIRST_EXCEL_DAY = date(1900, 3, 1)

# Excel's limit on the length of a cell, in UTF-16 code units.
_MAX_CELL_LENGTH = 32_767

# What is stored as an escape such as `_x0001_`: characters that XML cannot hold, and an underscore that looks like one.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Cell(NamedTuple):
    """A cell's value, and how to show it where Excel's general format would not do."""

    value: Any
    number_format: str | None = None


class Menu(NamedTuple):
    """A column's drop-down: its choices, and a hint that shows while one of its cells is selected."""

    choices: list[Any]
    hint: str


def write_workbook(
    sheets: Mapping[str, Columns],
    path: Path,
    *,
    forms: Mapping[str, Mapping[str, Menu]] | None = None,
    topic_names: Sequence[str] = (),
) -> None:
    """Write a workbook with these sheets, which are keyed by their titles.

    `forms` are the sheets that a person reads and fills in, each with its menus by their columns' headings.
    With `topic_names`, each column `topic_name` offers them. They are read from the sheet `topics`, since a list in the
    menu itself may have only 255 characters. If there is no such sheet, a hidden one is added.
    """
    from xlsxwriter import Workbook

    for title, columns in sheets.items():
        _check_length(title, columns)
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "use_zip64": True}) as book:
        for title, columns in sheets.items():
            _add_sheet(book, title, columns, (forms or {}).get(title))
        if topic_names:
            _offer_topics(book, sheets, topic_names)
    path.write_bytes(content.getvalue())


def _check_length(title: str, columns: Columns) -> None:
    """Refuse a sheet that Excel would cut short."""
    n_rows = 1 + max(map(len, columns.values()), default=0)
    if n_rows > MAX_ROWS:
        raise ConfigError(
            f"Excel holds at most {MAX_ROWS:,} rows, and {title} has {n_rows:,}. Export that table with --format csv."
        )


def _add_sheet(book: Any, title: str, columns: Columns, menus: Mapping[str, Menu] | None) -> None:
    """Write the header and the rows of one sheet. With `menus` it is a form, whose text wraps."""
    typed = {}
    for heading, values in columns.items():
        typed[heading] = _typed_cells(values, as_text=heading in _TEXT_COLUMNS)
    typed = _with_long_texts_continued(typed)

    sheet = book.add_worksheet(title)
    n_rows = max(map(len, typed.values()))
    sheet.freeze_panes(1, 1 if menus else 0)
    sheet.autofilter(0, 0, n_rows, len(typed) - 1)
    layout = {"text_wrap": True, "valign": "top"} if menus is not None else {}
    style = cache(lambda **properties: book.add_format(properties | layout))
    if menus is None:
        widths = [_column_width(heading, cells) for heading, cells in typed.items()]
    else:
        widths = _lay_out_form(sheet, typed, menus)
    for column, (heading, cells) in enumerate(typed.items()):
        sheet.set_column(column, column, widths[column])
        for row, (value, number_format) in enumerate([Cell(heading), *cells]):
            if isinstance(value, str):
                # Text is typed as text, so it is never run as a formula. Without the quote prefix, editing the cell
                # would still turn `=A1` into one, and `007` into 7.
                sheet.write_string(row, column, value, style(bold=row == 0, quote_prefix=not value[:1].isalpha()))
            elif value is not None:
                sheet.write(row, column, value, style(num_format=number_format or "General"))


def _lay_out_form(sheet: Any, typed: dict[str, list[Cell]], menus: Mapping[str, Menu]) -> list[int]:
    """Add a form's menus, make its rows high enough, which LibreOffice does not, and return its columns' widths."""
    widths = []
    for column, (heading, cells) in enumerate(typed.items()):
        if heading in menus:
            sheet.data_validation(1, column, len(cells), column, _drop_down(heading, menus[heading]))
        widest = _OPTION_WIDTH if column else _READING_WIDTH
        widths.append(_MENU_WIDTH if heading in menus else _column_width(heading, cells, widest))
    for row, cells_of_row in enumerate([tuple(map(Cell, typed)), *zip(*typed.values(), strict=True)]):
        n_lines = max(_n_lines(str(cell.value), width) for cell, width in zip(cells_of_row, widths, strict=True))
        sheet.set_row(row, min(_LINE_HEIGHT * (n_lines + 1), _MAX_ROW_HEIGHT))
    return widths


def _n_lines(text: str, width: int) -> int:
    """Estimate how many lines a wrapped text takes. A Chinese or Japanese character is two wide."""
    widened = "".join(letter * 2 if east_asian_width(letter) == "W" else letter for letter in text)
    return sum(len(textwrap.wrap(line, width)) or 1 for line in widened.split("\n"))


def _offer_topics(book: Any, sheets: Mapping[str, Columns], names: Sequence[str]) -> None:
    """Give each column `topic_name` a drop-down of the topics, which asks before it takes another name."""
    from xlsxwriter.utility import xl_range_abs

    listed = sheets.get("topics", {"name": list(names)})
    if "topics" not in sheets:
        _add_sheet(book, "topics", listed, None)
        book.get_worksheet_by_name("topics").hide()
    column = list(listed).index("name")
    menu = {
        "validate": "list",
        "source": f"=topics!{xl_range_abs(1, column, len(listed['name']), column)}",
        "error_type": "warning",
        "error_message": "No topic has this name. Keep it, to make a new topic or to rename one?",
    }
    for title, columns in sheets.items():
        if "id" in columns and columns.get("topic_name"):
            column = list(columns).index("topic_name")
            book.get_worksheet_by_name(title).data_validation(1, column, len(columns["id"]), column, menu)


def _drop_down(heading: str, menu: Menu) -> dict[str, Any]:
    """Return XlsxWriter's options for a menu. Other answers may be typed, and are checked when they are read back."""
    return {
        "validate": "list",
        "source": menu.choices,
        "show_error": False,
        "input_title": _cut(heading, _MAX_HINT_TITLE_LENGTH),
        "input_message": _cut(menu.hint, _MAX_HINT_LENGTH),
    }


def _cut(text: str, length: int) -> str:
    """Return the start of a text that fits in this many UTF-16 code units, without what XML cannot hold."""
    return _ESCAPED.sub(" ", text).encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore")


def _column_width(heading: str, cells: list[Cell], widest: int = _MAX_COLUMN_WIDTH) -> int:
    """Return a width that shows the heading and the first values whole, where that is not too wide."""
    lengths = [len(str(cell.value)) for cell in cells[:_ROWS_FOR_WIDTH]]
    return min(widest, max([len(heading), *lengths]) + _FILTER_BUTTON_WIDTH)


def _typed_cells(values: list[Any], *, as_text: bool = False) -> list[Cell]:
    """Return a column's cells: all booleans, all numbers, all dates, or else all text. Empty values stay empty."""
    present = [value for value in values if not _is_empty(value)]
    cells = None if as_text else _booleans(present) or _numbers(present) or _dates(present)
    remaining = iter(cells or map(_text, present))
    return [Cell(None) if _is_empty(value) else next(remaining) for value in values]


def _is_empty(value: Any) -> bool:
    return value is None or value == ""


def _text(value: Any) -> Cell:
    return Cell(value if isinstance(value, str) else json.dumps(value))


def _booleans(values: list[Any]) -> list[Cell] | None:
    if all(isinstance(value, bool) for value in values):
        return [Cell(value) for value in values]
    return None


def _numbers(values: list[Any]) -> list[Cell] | None:
    """Return the values as numbers, or None if one would lose something."""
    cells = []
    for value in values:
        cell = _parse_number(value) if isinstance(value, str) else _native_number(value)
        if cell is None:
            return None
        cells.append(cell)
    return None if _has_meaningful_zeros(values) else cells


def _native_number(value: Any) -> Cell | None:
    if isinstance(value, float) and math.isfinite(value):
        return Cell(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return _parse_number(str(value))
    return None


def _parse_number(text: str) -> Cell | None:
    """Return a number that Excel shows just as it was typed, or None."""
    match = _PLAIN_NUMBER.fullmatch(text)
    if not match:
        return None
    whole, decimals = match.groups("")
    if len((whole + decimals).lstrip("0")) > _MAX_DIGITS:
        return None
    if decimals:
        return Cell(float(text), "0." + "0" * len(decimals))
    return Cell(int(text), "0")


def _has_meaningful_zeros(values: list[Any]) -> bool:
    """Whether a final zero tells values apart, as in versions 1.9 and 1.10, and is not padding, as in prices."""
    decimals = [value.partition(".")[2] for value in values if isinstance(value, str) and "." in value]
    is_padded_alike = len(set(map(len, decimals))) <= 1
    has_final_zero = any(len(digits) > 1 and digits.endswith("0") for digits in decimals)
    return has_final_zero and not is_padded_alike


def _dates(values: list[Any]) -> list[Cell] | None:
    """Return the values as dates, or None if one is not a date that Excel can hold."""
    cells = []
    for value in values:
        cell = _parse_date(value)
        if cell is None:
            return None
        cells.append(cell)
    return cells


def _parse_date(value: Any) -> Cell | None:
    """Return the cell of an ISO date. Excel has no time zones, so a time with one is given in UTC, and says so."""
    match = _ISO_DATE.fullmatch(value) if isinstance(value, str) else None
    if not match:
        return None
    number_format = "yyyy-mm-dd hh:mm:ss" if match[1] else "yyyy-mm-dd"
    try:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
            number_format += ' "UTC"'
    except (ValueError, OverflowError):
        return None
    if moment.date() < _FIRST_EXCEL_DAY:
        return None
    return Cell(moment, number_format)


def _with_long_texts_continued(columns: dict[str, list[Cell]]) -> dict[str, list[Cell]]:
    """Return the columns, with each text that is too long for a cell going on in added columns, such as `text (2)`."""
    fitted = dict(columns)
    for heading, cells in columns.items():
        parts_by_row = [_parts(cell) for cell in cells]
        n_long = sum(1 for parts in parts_by_row if len(parts) > 1)
        if not n_long:
            continue
        first, *later = zip_longest(*parts_by_row, fillvalue=Cell(None))
        fitted[heading] = list(first)
        for number, continuation in enumerate(later, 2):
            added_heading = f"{heading} ({number})"
            while added_heading in fitted:
                added_heading += "_"
            fitted[added_heading] = list(continuation)
        notify(
            f"Column {heading!r} is over Excel's {_MAX_CELL_LENGTH:,} characters in {n_long:,} of its cells. "
            "Those texts go on in added columns, at the right of the sheet."
        )
    return fitted


def _parts(cell: Cell) -> list[Cell]:
    """Cut a cell's text into parts that each fit a cell."""
    if not isinstance(cell.value, str):
        return [cell]
    parts = []
    rest = cell.value
    while rest:
        part = rest[:_MAX_CELL_LENGTH]
        while _stored_length(part) > _MAX_CELL_LENGTH:
            part = part[: len(part) // 2]
        parts.append(Cell(part))
        rest = rest[len(part) :]
    return parts


def _stored_length(text: str) -> int:
    """Return a text's length as it is stored, where an emoji counts twice and an escape seven times."""
    return len(_ESCAPED.sub("_x0000_", text).encode("utf-16-le")) // 2
