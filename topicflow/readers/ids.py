"""Giving every document of a source an id, and checking that no id is repeated."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from topicflow.hashing import fingerprint
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.rejects import BadRow, refuse_or_skip

# 16 hex digits are 64 bits, so a collision is unlikely among many millions of rows. Projects store these ids, so a
# change would make every row look new.
_DERIVED_ID_LENGTH = 16

_DERIVED_ID = re.compile(rf"[0-9a-f]{{{_DERIVED_ID_LENGTH}}}(-\d+)?")


def with_ids(documents: Iterable[Document], settings: InputSettings) -> Iterator[Document]:
    """Yield the documents, deriving an id for each that has none and refusing or skipping repeated ids.

    A derived id depends on the text, the date and how often the two have occurred, and not on the row's position.
    `Waves` carries the count on from one source to the next.
    """
    occurrences: Counter[str] = Counter()
    first_places: dict[str, str] = {}
    for document in documents:
        if not document.id:
            digest = _content_digest(document)
            occurrences[digest] += 1
            document.id = derived_id(digest, occurrences[digest])
            document.id_is_derived = True
        elif document.id not in first_places:
            first_places[document.id] = document.place
        elif settings.repeated_ids == "error":
            reason = (
                f"duplicate id {document.id!r}, first seen at {first_places[document.id]}. Name a column of unique ids "
                "with --id, or keep the last row of each with --set input.repeated_ids=last."
            )
            refuse_or_skip(BadRow(document.source, document.place, reason), settings)
            continue
        yield document


def derived_id(digest: str, occurrence: int) -> str:
    """Return the id of the first, second or later row with one text and date."""
    return digest if occurrence == 1 else f"{digest}-{occurrence}"


def digest_of(row_id: str) -> str:
    """Return the part of a derived id that all rows with its text and date share."""
    return row_id[:_DERIVED_ID_LENGTH]


def looks_derived(row_id: str) -> bool:
    """Tell whether an id has the form of a derived one."""
    return bool(_DERIVED_ID.fullmatch(row_id))


def _content_digest(document: Document) -> str:
    """Hash a document's text and date, ignoring what saving a file again may change: spaces and accents' encoding."""
    composed = unicodedata.normalize("NFC", document.text)
    normalized = " ".join(composed.split())
    return fingerprint(normalized, document.date)[:_DERIVED_ID_LENGTH]
