"""Recognising the rows of units and of totals that people put above and below a table's data."""

import re
from collections.abc import Sequence
from typing import Any

from topicflow.readers.values import is_filled

# A number as a spreadsheet shows it, with any sign, currency symbol, separators or per cent sign.
_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,'’]*\W{0,3}")

# The label of a row of totals, in the languages of most spreadsheets.
_TOTAL_LABEL = re.compile(r"((grand )?total[es]?|totaal|sum|summe|gesamt|итого|合计|合計):?", re.IGNORECASE)


def is_units_row(row: Sequence[Any], rows_below: Sequence[Sequence[Any]]) -> bool:
    """Tell whether a row only has labels, such as "kg" or "-", over columns of numbers, and nothing in the first."""
    positions = [position for position, cell in enumerate(row) if is_filled(cell)]
    if not positions or positions[0] == 0:
        return False
    for position in positions:
        cells_below = [below[position] for below in rows_below if position < len(below)]
        if _is_number(row[position]) or not _are_numbers(cells_below):
            return False
    return True


def is_totals_row(row: Sequence[Any]) -> bool:
    """Tell whether a row holds a word such as "Total", and after it only numbers."""
    cells = [cell for cell in row if is_filled(cell)]
    return bool(cells) and _TOTAL_LABEL.fullmatch(str(cells[0]).strip()) is not None and _are_numbers(cells[1:])


def _are_numbers(cells: Sequence[Any]) -> bool:
    """Tell whether some cells are filled, and all of those hold numbers."""
    filled_cells = [cell for cell in cells if is_filled(cell)]
    return bool(filled_cells) and all(_is_number(cell) for cell in filled_cells)


def _is_number(cell: Any) -> bool:
    return _NUMBER.fullmatch(str(cell).strip()) is not None
