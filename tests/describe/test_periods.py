from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from topicflow.describe import periods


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
