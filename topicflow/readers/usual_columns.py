"""Recognising id and date columns by the names that exports usually give them, such as `ticket_id` and `created_at`.

The notices name no file, so that a folder of like files gets each once.
"""

import re
from collections.abc import Sequence

from topicflow.notices import notify
from topicflow.readers.dates import are_readable_dates
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.values import as_text

# The patterns below are matched against a name's words, in lower case and joined by single spaces.

# The id of the row itself. A customer's id may be unique in one file too, but would let tomorrow's row replace today's.
_ROW_ID = re.compile(
    r"((ticket|case|issue|incident|complaint|response|submission|review|feedback|comment|message|post|tweet|article"
    r"|document|doc|record) ?)?(id|uuid|guid)|(ticket|case|issue|incident) (number|no|key)"
)
_ANY_ID = re.compile(r"(.+ )?(id|uuid|guid|key)")

# The date on which the row came to be, as opposed to one on which it was changed or closed.
_CREATION_DATE = re.compile(
    r"((date|time) )?(created|creation|submitted|submission|posted|published|publication|received|recorded|opened|sent)"
    r"( (at|on|date|time|utc))*|(ticket|review|comment|response|post) date|timestamp|date ?time|ts"
)
_ANY_DATE = re.compile(r"(.+ )?(date|time|timestamp|at|on|day|month|year|updated|modified)|date .+")


def find_id_column(sample: Sequence[Record], names: list[str]) -> str:
    """Announce and return the one column that is named like the row's id and has no gap or repeat, or return ""."""
    candidates = [name for name in names if _ROW_ID.fullmatch(_words(name)) or _ANY_ID.fullmatch(_words(name))]
    candidates = [name for name in candidates if _are_unique(_cells(sample, name))]
    row_ids = [name for name in candidates if _ROW_ID.fullmatch(_words(name))]
    if len(row_ids) == 1:
        notify(f"Using column {row_ids[0]!r} as the id. Use --id to choose another, or --id '' for none.")
        return row_ids[0]
    if candidates:
        notify(f"Ids are made from the texts. If {_either(candidates)} is the id, name it with --id.")
    return ""


def find_date_column(sample: Sequence[Record], names: list[str], settings: InputSettings) -> str:
    """Announce and return the first column that is named like a creation date and holds dates, or return ""."""
    filled = [name for name in names if any(_cells(sample, name))]
    creation_dates = [name for name in filled if _CREATION_DATE.fullmatch(_words(name))]
    for name in creation_dates:
        if are_readable_dates(_cells(sample, name), settings):
            notify(f"Using column {name!r} as the date. Use --date to choose another, or --date '' for none.")
            return name
    candidates = creation_dates or [name for name in filled if _ANY_DATE.fullmatch(_words(name))]
    if candidates:
        notify(f"The rows have no dates. If {_either(candidates)} is the date, name it with --date.")
    return ""


def _words(name: str) -> str:
    """Return "ticket id" for `ticket_id`, `TicketID` or `Ticket-Id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _cells(sample: Sequence[Record], name: str) -> list[str]:
    return [as_text(record.fields.get(name)).strip() for record in sample]


def _are_unique(cells: list[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _either(names: list[str]) -> str:
    return " or ".join(map(repr, names))
