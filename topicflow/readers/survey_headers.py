"""Recognising the further header rows that survey tools write under the first."""

import re
from collections.abc import Sequence
from typing import Any

from topicflow.readers.values import is_filled

# Qualtrics writes a row of question texts and then one of import ids. No tool writes more.
_MAX_EXTRA_ROWS = 2

# A cell of Qualtrics' last header row.
_IMPORT_ID = re.compile(r"\{\s*['\"]ImportId['\"]\s*:")

# Qualtrics' labels for its own columns, as `_letters` gives them.
_QUALTRICS_LABELS = {"startdate", "enddate", "recordeddate", "responseid", "responseset", "ipaddress"}

# What SurveyMonkey writes under a question. Under the respondent's id, which comes first, it writes nothing.
_FREE_TEXT_LABEL = "Open-Ended Response"
_CHOICE_LABEL = "Response"


def count_extra_header_rows(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> int:
    """Count how many of the rows under a header describe the columns further, and hold no data."""
    for count, row in enumerate(rows[:_MAX_EXTRA_ROWS], 1):
        cells = [str(cell) for cell in row if is_filled(cell)]
        if cells and all(_IMPORT_ID.match(cell) for cell in cells):
            return count
    # A plain repeat of the header is no survey's.
    if rows and rows[0] != header and (_has_answer_kinds(rows[0]) or _has_column_labels(header, rows[0])):
        return 1
    return 0


def _has_answer_kinds(row: Sequence[Any]) -> bool:
    return _FREE_TEXT_LABEL in row or (_CHOICE_LABEL in row and not is_filled(row[0]))


def _has_column_labels(header: Sequence[Any], row: Sequence[Any]) -> bool:
    """Tell whether a row spells out its columns' names, as "Start Date" does under "StartDate"."""
    names = [_letters(cell) for cell in header]
    labels = [_letters(cell) for cell in row]
    repeated_names = {name for name, label in zip(names, labels, strict=False) if name and name == label}
    known_labels = _QUALTRICS_LABELS.intersection(labels)
    # One sign alone could be an answer, such as "Start date" or, under "comment", "comment".
    return len(repeated_names) + len(known_labels) > 1


def _letters(cell: Any) -> str:
    """Return a text cell's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", cell).lower() if isinstance(cell, str) else ""
