"""Finding the offset from UTC that a time zone's name or abbreviation stands for, in the tz database."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from topicflow.errors import ConfigError

# The database also gives PST to Manila, but exports from there say PHT, and those that say PST are North American.
_IGNORED_ZONE = "Asia/Manila"

# One of these is in summer time and the other is not, in either hemisphere.
_SEASON_MONTHS = (1, 7)


class UnclearZoneError(ValueError):
    """A zone's name has no meaning, or several. The message gives the cause and the remedy."""


def time_zone(name: str, year: int, meanings: Mapping[str, str]) -> tzinfo:
    """Return the zone that a name such as AEST or Europe/Paris stood for in a year. `meanings` are the user's own."""
    if name in meanings:
        zone = _named_zone(meanings[name])
        if zone is None:
            raise ConfigError(f"input.time_zones.{name}: {meanings[name]!r} is no zone. Give one like Europe/Paris.")
        # CST is six hours behind even on a day when Chicago's clocks show CDT.
        offset = _abbreviations_of(zone, year).get(name)
        return zone if offset is None else timezone(offset)

    offsets = _abbreviations(year).get(name, set())
    if len(offsets) == 1:
        return timezone(next(iter(offsets)))
    if not offsets and (zone := _named_zone(name)):
        return zone
    cause = "is unknown"
    if offsets:
        cause = "could be " + " or ".join(str(timezone(offset)) for offset in sorted(offsets))
    raise UnclearZoneError(
        f"the time zone {name!r:.60} {cause}. Say where it is with --set input.time_zones.{name:.60}=ZONE, "
        "where ZONE is a name such as America/Chicago or Asia/Kolkata."
    )


def _named_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


@cache
def _abbreviations(year: int) -> dict[str, set[timedelta]]:
    """Map each abbreviation that was in use in a year to the offsets that it stood for."""
    offsets = defaultdict(set)
    for zone in _all_zones():
        for abbreviation, offset in _abbreviations_of(zone, year).items():
            offsets[abbreviation].add(offset)
    return dict(offsets)


@cache
def _all_zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones() - {_IGNORED_ZONE}]


def _abbreviations_of(zone: ZoneInfo, year: int) -> dict[str, timedelta]:
    """Map a zone's abbreviations for a year's winter and summer to their offsets."""
    moments = [datetime(year, month, 15, tzinfo=zone) for month in _SEASON_MONTHS]
    return {moment.tzname() or "": moment.utcoffset() or timedelta() for moment in moments}
