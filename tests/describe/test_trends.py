from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from planted import corpus, records
from scipy.stats import binomtest

import topicflow
from topicflow import ConfigError
from topicflow.describe import periods
from topicflow.describe.trends import shifts, wilson


def test_intervals_are_wilsons():
    expected = [binomtest(count, 40).proportion_ci(method="wilson") for count in (0, 7, 40)]
    np.testing.assert_allclose(np.transpose(wilson(np.array([0, 7, 40]), 40)), expected, atol=1e-6)


def test_chance_and_volume_raise_few_alarms():
    rng, mix = np.random.default_rng(0), np.arange(1, 21) / 210
    alarms = [any(shifts(rng.multinomial(900, mix), rng.multinomial(300, mix, 8))) for _ in range(300)]
    assert np.mean(alarms) < 0.03


def test_a_surge_is_found_without_the_others_fading_unless_the_topic_is_always_erratic():
    steady = np.tile([20, 40, 40], (8, 1))
    erratic = np.array([[2, 40, 40], [70, 40, 40], [1, 40, 40], [7, 40, 40]] * 2)
    assert shifts(np.array([70, 40, 40]), steady) == ["surging", None, None]
    assert shifts(np.array([1, 40, 40]), steady) == ["fading", None, None]
    assert shifts(np.array([70, 40, 40]), erratic) == [None] * 3


@pytest.mark.parametrize(
    ("period", "label", "following"),
    [("week", "2025-W01", "2025-01-06"), ("month", "2024-12", "2025-01-01"), ("quarter", "2024-Q4", "2025-01-01")],
)
def test_periods_follow_the_calendar(period, label, following):
    start = periods.start_of(date(2024, 12, 31), period)
    assert (periods.label(start, period), str(periods.following(start, period))) == (label, following)


def test_only_a_time_with_an_offset_changes_zone():
    tokyo = ZoneInfo("Asia/Tokyo")
    assert periods.moment("2024-03-31T20:00:00+00:00", tokyo).start == datetime(2024, 4, 1, 5)
    assert periods.moment("2024-03-31T20:00:00", tokyo).start == datetime(2024, 3, 31, 20)


@pytest.fixture(scope="module")
def dated():
    days = ["2024-01-01"] * 40 + ["2024-03-31"] * 40 + ["2024-04-09"] * 36 + ["2024"] * 4
    rows = zip(records(corpus()[0]), days, strict=True)
    return topicflow.run(
        [row | {"date": day, "desk": ["east", "west"][i % 4 > 0]} for i, (row, day) in enumerate(rows)]
    )


def test_counts_shares_gaps_and_unfinished_periods(dated, caplog):
    months = dated.table("trends", period="month").query("topic == 0")
    assert months.period.tolist() == ["2024-01", "2024-02", "2024-03", "2024-04"]
    assert months["count"].tolist() == [10, 0, 10, 9]
    assert months.share.fillna(-1).tolist() == [0.25, -1, 0.25, 0.25]
    assert months.partial.tolist() == [False, False, False, True]
    assert "4 row(s) are not in the trends" in caplog.text


def test_by_a_column_alone_or_with_periods(dated):
    east = dated.table("trends", by="desk").query("group == 'east'")
    assert sorted(east.share) == [0, 0, 0, 1]
    assert dated.table("trends", by="desk", period="year")["count"].sum() == 120
    with pytest.raises(ConfigError, match="Did you mean desk"):
        dated.table("trends", by="dessk")
