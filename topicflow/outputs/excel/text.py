"""Fitting any text into Excel's cells, whole."""

import re
from itertools import zip_longest

from topicflow.notices import notify
from topicflow.outputs.excel.cells import Cell

# Excel's limit on the length of a cell, in UTF-16 code units.
_MAX_CELL_LENGTH = 32_767

# Characters that XML cannot hold, and an underscore that Excel would read as the start of an escape.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def escape_xml(text: str) -> str:
    """Replace the characters that XML cannot hold with Excel's own escapes, such as `_x0001_`."""
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def with_long_texts_continued(columns: dict[str, list[Cell]]) -> dict[str, list[Cell]]:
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
    return len(escape_xml(text).encode("utf-16-le")) // 2
