import pytest

import topicflow
from topicflow import ConfigError, InputError


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["04/03/2024", "25/03/2024"], ["2024-03-04", "2024-03-25"]),
        (["3/4/24", "3/25/24 2:30 PM"], ["2024-03-04", "2024-03-25T14:30:00"]),
        (["04.03.2024"], ["2024-03-04"]),
        (["4 March 2024", "March 2024", "1999"], ["2024-03-04", "2024-03", "1999"]),
        (["1709553600", "1709553600000"], ["2024-03-04T12:00:00+00:00"] * 2),
        (["45355", "20240304"], ["2024-03-04"] * 2),
        (["202403041200", "2024030412"], ["2024-03-04T12:00:00"] * 2),
        (["202403", "946684800000"], ["2024-03", "2000-01-01T00:00:00+00:00"]),
        (["Mon 04/03/2024", "10:00 25/03/2024"], ["2024-03-04", "2024-03-25T10:00:00"]),
        (["Mon Mar 04 2024 09:15:00 GMT+0100 (Central European Time)"], ["2024-03-04T09:15:00+01:00"]),
        (["2024-03-04 09:15 UTC+2", "4 March 2024 9:15 AM (GMT +02:00)"], ["2024-03-04T09:15:00+02:00"] * 2),
        (["2024/03/04 9:15 PM GMT-10", "Mon Mar 04 21:15:00 GMT-1000 2024"], ["2024-03-04T21:15:00-10:00"] * 2),
        (["2024-03-04T09:15:00UTC+5:30", "2024-03-04 09:15 GMT+530"], ["2024-03-04T09:15:00+05:30"] * 2),
        (["4 March 2024 23:30 AEST", "Mon Mar 04 23:30:00 AEST 2024"], ["2024-03-04T23:30:00+10:00"] * 2),
        (["2024-03-04 23:30:00 +1000 AEST", "2024-03-04 11:30 PM (AEST)"], ["2024-03-04T23:30:00+10:00"] * 2),
        (["25/07/2024 09:15 BST", "2024-07-25 09:15 CET+1"], ["2024-07-25T09:15:00+01:00"] * 2),
        (["2024-07-04 09:15 PST", "2024-07-04 09:15 -0800 (CST)"], ["2024-07-04T09:15:00-08:00"] * 2),
        (["2024-07-04 09:15 Europe/Paris", "2024-07-04T09:15+02:00[Europe/Paris]"], ["2024-07-04T09:15:00+02:00"] * 2),
        (["2024-01-04T09:15[America/New_York]", "2024-01-04 09:15 EST"], ["2024-01-04T09:15:00-05:00"] * 2),
        (["2012-01-04 09:15 MSK", "2024-01-04 09:15 MSK"], ["2012-01-04T09:15:00+04:00", "2024-01-04T09:15:00+03:00"]),
        (["04-MAR-2024 09:15 UTC", "04/Mar/2024 09:15 GMT"], ["2024-03-04T09:15:00+00:00"] * 2),
    ],
)
def test_dates_become_iso_8601_and_keep_their_precision(save_csv, typed, expected):
    rows = [["Hello", date] for date in typed]
    path = save_csv([["text", "date"], *rows])
    assert topicflow.ingest(path).date.tolist() == expected


@pytest.mark.parametrize("column", ["date", "created_at"])
@pytest.mark.parametrize(
    ("name", "zone", "offset"),
    [
        ("CST", "America/Chicago", "-06:00"),
        ("CST", "Asia/Shanghai", "+08:00"),
        ("IST", "Asia/Kolkata", "+05:30"),
        ("SGT", "Asia/Singapore", "+08:00"),
        ("ET", "America/New_York", "-04:00"),
    ],
)
def test_an_unclear_zone_is_refused_with_a_remedy_that_works(save_csv, column, name, zone, offset):
    path = save_csv([["text", column], ["Hello", f"2024-07-04 09:15 {name}"]])
    with pytest.raises(InputError, match=rf"line 2.*input\.time_zones\.{name}=ZONE"):
        topicflow.ingest(path)
    documents = topicflow.ingest(path, settings={f"input.time_zones.{name}": zone})
    assert documents.date[0] == f"2024-07-04T09:15:00{offset}"


def test_a_misspelt_zone_is_refused(save_csv):
    with pytest.raises(InputError, match="'Europe/Parris' is unknown"):
        topicflow.ingest(save_csv([["text", "date"], ["Hello", "2024-07-04 09:15 Europe/Parris"]]))
    with pytest.raises(ConfigError, match="'Chicago' is no zone"):
        topicflow.ingest(save_csv([["text", "date"], ["Hello", "2024-07-04 09:15 CST"]]), time_zones={"CST": "Chicago"})
