"""The known boundaries and labels that a record carries."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from topicflow.errors import InputError, suggest
from topicflow.notices import notify
from topicflow.readers.document import Document
from topicflow.readers.values import as_text


def true_boundaries(document: Document) -> list[int]:
    where = f"{document.source}, {document.place}"
    if document.unit_starts is None:
        raise InputError(f"{where}: a labelled record needs the lists `units` and `boundaries`. Add them.")
    return checked_boundaries(document.meta.get("boundaries"), len(document.unit_starts), where)


def checked_boundaries(boundaries: Any, n_units: int, where: str) -> list[int]:
    remedy = f"List the indices of the units that start a segment, from 1 to {n_units - 1}."
    if not isinstance(boundaries, list):
        raise InputError(f"{where}: there is no list `boundaries`. {remedy}")
    if wrong := [b for b in boundaries if type(b) is not int or not 0 < b < n_units]:
        raise InputError(f"{where}: boundary {wrong[0]!r} is out of range. {remedy}")
    return sorted(set(boundaries))


def label_lists(documents: Sequence[Document], column: str, separator: str) -> list[list[str]]:
    """Each document's labels, sorted, from a list or from text with a separator."""
    columns = list(dict.fromkeys(name for document in documents for name in document.meta))
    if column not in columns:
        advice = suggest(column, columns) if columns else "Give a table with a column of labels beside the text."
        raise InputError(f"--label: there is no column {column!r}. {advice}")
    lists = [_labels_in(document, column, separator) for document in documents]
    labels = {label for own in lists for label in own}
    for mark in sorted(set(",;|") - {separator}):
        for label in sorted(labels):
            if mark in label and all(part.strip() in labels for part in label.split(mark)):
                notify(f"{label!r} is read as one label. If it is several, add --set 'train.separator={mark}'.")
                break
    return lists


def _labels_in(document: Document, column: str, separator: str) -> list[str]:
    value = document.meta.get(column)
    if isinstance(value, str) and value.lstrip().startswith("["):
        # This is how pandas writes a list to CSV.
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            value = list(ast.literal_eval(value.strip()))
    values = value.split(separator) if isinstance(value, str) else value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in values):
        raise InputError(f"{document.source}, {document.place}: {column} is nested. Give a label, or a list of labels.")
    return sorted({as_text(item).strip() for item in values} - {""})
