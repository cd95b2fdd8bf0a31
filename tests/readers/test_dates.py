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
    ],
)
def test_dates_become_iso_8601_and_keep_their_precision(save_csv, typed, expected):
    rows = [["Hello", date] for date in typed]
    path = save_csv([["text", "date"], *rows])
    assert topicflow.ingest(path).date.tolist() == expected
