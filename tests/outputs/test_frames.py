import pandas as pd
import pytest

import topicflow

SORTED = pd.DataFrame({"text": ["Card", "Apple", "Bank"]}).sort_values("text")


@pytest.mark.parametrize("data", [SORTED, SORTED.text], ids=["frame", "series"])
def test_a_result_with_the_kept_index_lands_in_the_right_rows(data):
    combined = SORTED.assign(read=topicflow.ingest(data, keep_index=True).text)
    assert combined.read.tolist() == combined.text.tolist()


def test_a_dropped_index_is_warned_of_at_the_callers_line():
    with pytest.warns(UserWarning, match="keep_index") as caught:
        assert topicflow.ingest(SORTED).index.tolist() == [0, 1, 2]
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error::UserWarning")
def test_there_is_no_warning_where_the_index_makes_no_difference_or_is_declined():
    assert topicflow.ingest(SORTED.sort_index()).index.tolist() == [0, 1, 2]
    assert topicflow.ingest(SORTED, keep_index=False).index.tolist() == [0, 1, 2]


def test_an_index_cannot_be_kept_once_rows_are_skipped():
    with pytest.raises(topicflow.ConfigError, match="3 rows gave 2"):
        topicflow.ingest(SORTED.assign(date=["2024", "soon", "2025"]), keep_index=True, bad_rows="skip")
