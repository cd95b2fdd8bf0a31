from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from topicflow.exports.statistics import periods


@pytest.mark.parametrize(
    ("period", "label", "following"),
    [("week", "2025-W01", "2025-01-06"), ("month", "2024-12", "2025-01-01"), ("quarter", "2024-Q4", "2025-01-01")],
)
def test_periods_follow_the_calendar(period, label, following):
    start = periods.start_of(date(2024, 12, 31), period)
    assert periods.label(start, period) == label
    assert str(periods.following(start, period)) == following


def test_only_a_time_with_an_offset_changes_zone():
    tokyo = ZoneInfo("Asia/Tokyo")
    assert periods.moment("2024-03-31T20:00:00+00:00", tokyo).start == datetime(2024, 4, 1, 5)
    assert periods.moment("2024-03-31T20:00:00", tokyo).start == datetime(2024, 3, 31, 20)


def test_the_end_of_the_calendar_stays_as_written_in_any_zone():
    moment = periods.moment("9999-12-31T23:59:59+00:00", ZoneInfo("Asia/Tokyo"))
    assert moment.start == datetime(9999, 12, 31, 23, 59, 59)
