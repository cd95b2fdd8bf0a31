"""Match rows without ids to their stored twins, which have the same text and a time written more or less fully.

A derived id depends on the date. So a row would count twice once a spreadsheet has cut its seconds, or once its time
zone is known.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from topicflow.pipeline.rows import Place, as_row
from topicflow.readers.document import Document
from topicflow.readers.records import digest_of, looks_derived

# Where the parts of an ISO time end.
_END_OF_MINUTE = len("2024-03-25T10:01")
_END_OF_SECOND = len("2024-03-25T10:01:33")


class Twins:
    """Gives each row that has a stored twin the twin's id, and the fuller of their two times.

    Args:
        stored: A project's rows, by id.
    """

    def __init__(self, stored: Mapping[str, Place]) -> None:
        self._stored = stored

    def identify(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Yield the documents of one or more tables, in order. Within a table, their ids stay distinct."""
        for _, table in groupby(documents, attrgetter("source")):
            # For each id that went to a twin, the id which that left free.
            swaps: dict[str, str] = {}
            taken: set[str] = set()
            for document in table:
                if not (document.id_is_derived and "T" in (document.date or "")):
                    yield document
                    continue
                row_id = swaps.get(document.id, document.id)
                if row_id not in self._stored and (twin := self._twin_of(document, row_id, taken)):
                    swaps[twin] = row_id
                    row_id = twin
                taken.add(row_id)
                stored = self._stored.get(row_id)
                date = _fuller_time(document.date or "", stored.date or "") if stored else None
                yield replace(document, id=row_id, date=date or document.date)

    def _twin_of(self, document: Document, row_id: str, taken: set[str]) -> str | None:
        """Return the id of a twin that no row of this table has taken."""
        date = document.date or ""
        by_content = self._ids_by_minute.get(date[:_END_OF_MINUTE])
        for twin in by_content.get(as_row(document)["content"], []) if by_content else []:
            is_free = twin not in taken and digest_of(twin) != digest_of(row_id)
            if is_free and _fuller_time(date, self._stored[twin].date or ""):
                return twin
        return None

    @cached_property
    def _ids_by_minute(self) -> dict[str, dict[str, list[str]]]:
        """The stored rows with derived ids, by their minute and then by the hash of their text."""
        ids: dict[str, dict[str, list[str]]] = {}
        for row_id, place in self._stored.items():
            if place.date and looks_derived(row_id):
                ids.setdefault(place.date[:_END_OF_MINUTE], {}).setdefault(place.content, []).append(row_id)
        return ids


def _fuller_time(first: str, second: str) -> str | None:
    """Return the one of two ISO times that the other is a cut-down form of, or None if they are different times."""
    for full, cut in (first, second), (second, first):
        if cut in (full, full[:_END_OF_SECOND], f"{full[:_END_OF_MINUTE]}:00"):
            return full
    return None
