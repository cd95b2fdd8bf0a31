"""Dates as people and programs write them, in ISO 8601."""

import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from dateutil import parser

from topicflow.errors import InputError
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.rejects import BadRow, skippable

_NO_DATE = {"", "na", "n/a", "nan", "nat", "null", "none", "-", "--", "#n/a", "0000-00-00"}
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}


def with_iso_dates(documents: Iterable[Document], settings: InputSettings) -> Iterator[Document]:
    """Rewrite one file's dates. Rows wait until some date shows whether the day or the month comes first."""
    day_first = {"day-first": True, "month-first": False}.get(settings.date_order)
    waiting: list[Document] = []
    for document in documents:
        waiting.append(document)
        if day_first is None:
            day_first = _shows_day_first(document.date)
        if day_first is not None or not _is_ambiguous(waiting[0].date):
            for held in waiting:
                with skippable(settings):
                    yield _converted(held, day_first)
            waiting.clear()
    if waiting:
        first = waiting[0]
        raise InputError(
            f"{first.source}, {first.place}: the date {first.date!r} is ambiguous, and no other row settles it. "
            "Use --set input.date_order=day-first or month-first."
        )


def _shows_day_first(value: str | None) -> bool | None:
    if match := _DAY_AND_MONTH.match(value or ""):
        # Dotted dates are day-first wherever they are in use.
        if int(match[3]) > 12:
            return False
        if int(match[1]) > 12 or match[2] == ".":
            return True
    return None


def _is_ambiguous(value: str | None) -> bool:
    match = _DAY_AND_MONTH.match(value or "")
    return bool(match and int(match[1]) != int(match[3]))


def _converted(document: Document, day_first: bool | None) -> Document:
    try:
        document.date = parse_date(document.date or "", day_first is not False)
    except (ValueError, OverflowError, OSError):
        mixed = _DAY_AND_MONTH.match(document.date or "") and day_first is not None
        order = f" with the {'day' if day_first else 'month'} first, as the other rows have it" if mixed else ""
        reason = (
            f"cannot read {document.date!r:.60} as a date{order}. "
            "Write it like 2024-03-25, leave it empty, or name another column with --date."
        )
        raise BadRow(document.source, document.place, reason) from None
    return document


def parse_date(value: str, day_first: bool) -> str | None:
    """Keeps the precision given: a year, a month, a day or a time. Raises ValueError rather than guess a part."""
    value = value.strip()
    if value.lower() in _NO_DATE:
        return None
    if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", value):
        return value
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return _iso(_from_number(value))
    value = re.sub(r"^(\d{4})年(\d{1,2})月(\d{1,2})日", r"\1-\2-\3", value)
    if match := _DAY_AND_MONTH.match(value):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        datetime(int(year), int(month), int(day))  # The parser below would swap an impossible month.
        value = f"{year}-{month:0>2}-{day:0>2}{value[match.end() :]}"
    try:
        return _iso(datetime.fromisoformat(value))
    except ValueError:
        return _spelled_out(value)


def _from_number(value: str) -> datetime:
    digits = len(value.partition(".")[0])
    if digits == 5:
        return _EXCEL_EPOCH + timedelta(seconds=round(float(value) * 86400))
    if digits in (8, 14) and value.isdigit():
        return datetime.strptime(value.ljust(14, "0"), "%Y%m%d%H%M%S")
    if digits in (9, 10, 12, 13, 16, 19):  # Since 1970, in seconds or their thousandths, millionths or billionths.
        return datetime.fromtimestamp(float(value) / 1000 ** ((digits - 9) // 3), UTC)
    raise ValueError(value)


def _spelled_out(value: str) -> str:
    zones = {name: hours * 3600 for name, hours in _ZONES.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Any other zone name leaves the time as written.
        # A part that the text leaves out comes from the default, so two defaults show which are missing.
        one, other = (parser.parse(value, default=datetime(2000 + 4 * i, i, i), tzinfos=zones) for i in (1, 3))
    if (one.year, one.month) != (other.year, other.month):
        raise ValueError(value)
    return _iso(one) if one.day == other.day else f"{one.year:04}-{one.month:02}"


def _iso(moment: datetime) -> str:
    """Midnight with no zone is how spreadsheets store a plain day."""
    return moment.isoformat().removesuffix("T00:00:00")
