import pytest

import topicflow
from topicflow import InputError


def test_text_column_is_detected_and_announced(save_csv, caplog):
    texts = ["My card is late, and I need it.", "The café charged me €12 twice.", 'She said "no".\nThen left.']
    rows = [["Open", text] for text in texts]
    documents = topicflow.ingest(save_csv([["Status", "Body"], *rows]))
    assert documents.text.tolist() == texts
    assert documents.meta[0] == {"Status": "Open"}
    assert "'Body'" in caplog.text


def test_several_text_columns_are_joined_and_a_wrong_one_gets_a_suggestion(save):
    path = save("in.csv", "Subject,Body\nLate,Where is it\n")
    assert topicflow.ingest(path, text=["subject", "body"]).text[0] == "Late\n\nWhere is it"
    with pytest.raises(InputError, match="Did you mean Body"):
        topicflow.ingest(path, text="Bodyy")
