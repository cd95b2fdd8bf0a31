import pandas as pd

import topicflow


def test_dataframe_rows_keep_their_places_and_ids():
    frame = pd.DataFrame({"id": [101, None, 103], "text": ["One", None, "Three"]})
    documents = topicflow.ingest(frame)
    assert documents.text.tolist() == ["One", "", "Three"]
    assert documents.id[0] == "101"
    assert documents.id[2] == "103"
