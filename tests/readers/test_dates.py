import pytest

import topicflow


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
    ],
)
def test_dates_become_iso_8601_and_keep_their_precision(save_csv, typed, expected):
    rows = [["Hello", date] for date in typed]
    path = save_csv([["text", "date"], *rows])
    assert topicflow.ingest(path).date.tolist() == expected


def test_the_first_rules_keep_the_dates_from_which_stored_ids_were_made(save_csv):
    path = save_csv([["text", "date"], ["Hello", "2024/03/04 9:15 GMT+8"]])
    assert topicflow.ingest(path, rules=1).date[0] == "2024-03-04T09:15:00-08:00"
