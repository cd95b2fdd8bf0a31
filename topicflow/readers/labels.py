"""The known boundaries that a labelled record carries."""

from typing import Any

from topicflow.errors import InputError
from topicflow.readers.document import Document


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
